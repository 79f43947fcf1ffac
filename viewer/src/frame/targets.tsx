// The picture at an event, and beneath it the other images that the event writes and reads.

import { useRef, useState } from "preact/hooks";
import type { Reference, State, Verdict } from "../answers";
import { useAsk } from "../ask";
import { Card } from "../parts/controls";
import { EventLink, Link } from "../parts/links";
import { Empty, Failure, Loaded, Notes, Prose } from "../parts/loaded";
import { Texture } from "../parts/texture";
import { storedImages, Thumbnail } from "../parts/thumbnail";
import { adjust, defaultLook, defaultPart, pinOf, place } from "../place";
import { count, isImage, objectName, spaced } from "../words";

const MOST_IMAGES = 32;

type Bound = { role: string; resource: Reference; format?: string; mip?: number; layer?: number };

function imagesOf(state: State): Bound[] {
  const targets = (state.targets ?? []).map((target) => ({
    ...target,
    role: target.slot === "color" ? `colour ${target.number}` : spaced(target.slot),
    resource: target,
  }));
  const inputs = state.descriptors.flatMap(({ used, name, binding, slots }) =>
    slots
      .filter((slot) => used && isImage(slot.resource))
      .map((slot) => ({ ...slot, role: name || `binding ${binding}`, resource: slot.resource! })),
  );
  return [...targets, ...inputs].slice(0, MOST_IMAGES);
}

function DrawVerdict({ event, onClose }: { event: number; onClose: () => void }) {
  const asked = useAsk<Verdict>("explain", { event }, { delayMs: 200 });
  return (
    <Card
      title="What becomes of this draw"
      class="verdict"
      aside={
        <button class="quiet" aria-label="Close" onClick={onClose}>
          ✕
        </button>
      }
    >
      <Loaded from={asked} doing="Following the draw">
        {({ verdict, why, by, primitives, pixel, notes }) => (
          <>
            <p>
              <span class={verdict === "visible" ? "chip good" : "chip error"}>{spaced(verdict)}</span>{" "}
              <Prose text={why} />. {by && <EventLink event={by.event} path={by.path} />}{" "}
              {pixel && (
                <Link to={{ pixel: pixel.join(), pin: pinOf(event, { pixel }) }}>See pixel {pixel.join(", ")}</Link>
              )}
            </p>
            {primitives && (
              <p class="note">
                Primitives:{" "}
                {Object.entries(primitives)
                  .filter(([, number]) => number > 0)
                  .map(([fate, number]) => `${count(number)} ${spaced(fate)}`)
                  .join(", ")}
              </p>
            )}
            <Notes notes={notes} />
          </>
        )}
      </Loaded>
    </Card>
  );
}

/** `event` is null until it is known. */
export function Targets({ event: known, ahead }: { event: number | null | undefined; ahead?: number }) {
  const [showsVerdict, setShowsVerdict] = useState(false);
  const last = useRef(known);
  const event = (last.current = known === null ? last.current : known);
  const asked = useAsk<State>("state", event != null && { event, no_replay: true }, { keep: true, delayMs: 60 });
  const state = asked.answer;
  const images = state ? imagesOf(state) : [];
  const isCurrent = state && !asked.busy;
  if (isCurrent && place.follow && !images.some((one) => `${one.resource.id}` === place.resource))
    adjust({ ...defaultPart, ...defaultLook });
  if (event === null) return null;

  const isDispatch = state?.kind === "dispatch";
  const stored = isDispatch && isCurrent ? storedImages(state)[0]?.resource.id : undefined;
  const resource = place.resource ?? stored;
  const failure = (image: Parameters<typeof Failure>[0]["from"]) => {
    if (!image.error!.message.includes("is a dispatch")) return undefined;
    return isCurrent ? (
      <Empty title="This dispatch stores to no image.">
        <Link to={{ tab: "state" }}>See its buffers</Link>
      </Empty>
    ) : (
      false
    );
  };
  const chosen = images.findIndex((one) => resource === undefined || `${one.resource.id}` === `${resource}`);
  return (
    <>
      <Texture
        event={event}
        ahead={ahead}
        resource={resource}
        isDraw={event !== undefined && !isDispatch && !asked.error}
        failure={failure}
      />
      {showsVerdict && state?.kind === "draw" && <DrawVerdict event={event!} onClose={() => setShowsVerdict(false)} />}
      {event !== undefined && (
        <nav class="bound" aria-label="Images of the event">
          {images.map((one, index) => (
            <Link
              class="tile"
              current={index === chosen}
              title={objectName(one.resource)}
              to={{
                ...defaultPart,
                ...defaultLook,
                ...((index > 0 || isDispatch) && {
                  resource: one.resource.id,
                  mip: one.mip || null,
                  layer: one.layer || null,
                }),
              }}
            >
              <Thumbnail event={state!.event} site={one} format={one.format} delayMs={250} />
              <span class="clipped">
                <b class="clipped">{objectName(one.resource)}</b>
                <small>{one.role}</small>
              </span>
            </Link>
          ))}
          <span class="grow" />
          {state?.kind === "draw" && !showsVerdict && (
            <button onClick={() => setShowsVerdict(true)}>Why can't I see this draw?</button>
          )}
        </nav>
      )}
    </>
  );
}
