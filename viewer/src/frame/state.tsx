// All that a draw or a dispatch runs with.

import { useState } from "preact/hooks";
import type { Descriptor, Json, Slot, State } from "../answers";
import { useAsk } from "../ask";
import { Card } from "../parts/controls";
import { Link, ObjectLink } from "../parts/links";
import { Loaded, Notes } from "../parts/loaded";
import { Thumbnail } from "../parts/thumbnail";
import { Members, Value } from "../parts/values";
import { defaultLook, defaultPart, toEvent } from "../place";
import { byteSize, count, formatName, isImage, objectName, parted, spaced } from "../words";

const USUAL_ITEMS = 16;

/** Vulkan's names without the part that the setting's own name gives. */
function shortened(value: Json): Json {
  if (Array.isArray(value)) return value.map(shortened);
  if (value && typeof value === "object")
    return Object.fromEntries(Object.entries(value).map(([key, one]) => [key, shortened(one)]));
  const prefix =
    /^VK_(PRIMITIVE_TOPOLOGY|POLYGON_MODE|CULL_MODE|FRONT_FACE|SAMPLE_COUNT|COMPARE_OP|COLOR_COMPONENT|BLEND_FACTOR|BLEND_OP|STENCIL_OP|LOGIC_OP|INDEX_TYPE|FORMAT)_(.*?)(_BIT)?$/;
  return typeof value === "string" ? value.replace(prefix, "$2") : value;
}

function ImageTile({ event, slot, role }: { event: number; slot: Slot; role?: string }) {
  const resource = slot.resource!;
  const to = {
    ...defaultPart,
    ...defaultLook,
    tab: null,
    resource: resource.id,
    mip: slot.mip || null,
    layer: slot.layer || null,
  };
  return (
    <Link class="tile" to={to}>
      <Thumbnail
        event={event}
        site={{ resource, mip: slot.mip, layer: slot.layer }}
        format={slot.format}
        delayMs={150}
      />
      <span class="clipped">
        <b class="clipped">{objectName(resource)}</b>
        <small>{parted(role, slot.format && formatName(slot.format))}</small>
      </span>
    </Link>
  );
}

function Binding({ event, descriptor, onMore }: { event: number; descriptor: Descriptor; onMore: () => void }) {
  const { set, binding, name, type, used, total, slots } = descriptor;
  const isCut = total > slots.length || slots.some((slot) => slot.shortened);
  return (
    <Card
      title={name || `Binding ${binding}`}
      aside={<small>{parted(`set ${set}, binding ${binding}`, spaced(type), !used && "not used")}</small>}
    >
      {slots.length === 0 && <p class={used ? "note bad" : "note"}>Nothing is bound here.</p>}
      {slots.map((slot) => (
        <>
          {isImage(slot.resource) && (
            <ImageTile event={event} slot={slot} role={total > 1 ? `[${slot.index}]` : undefined} />
          )}
          <div class="line wraps">
            {[slot.resource, slot.view, slot.sampler].map((object) => object && <ObjectLink object={object} />)}
            {slot.size != null && <small>{`${byteSize(slot.size)} from byte ${count(slot.offset ?? 0)}`}</small>}
          </div>
          {slot.values && <Members values={slot.values} />}
        </>
      ))}
      {isCut && <button onClick={onMore}>Show more of the arrays</button>}
    </Card>
  );
}

export function DrawState({ event }: { event?: number }) {
  const [items, setItems] = useState(USUAL_ITEMS);
  const asked = useAsk<State>("state", { event, slots: items, elements: items }, { keep: true, delayMs: 40 });
  return (
    <div class="scrolls">
      <Loaded from={asked} doing="Reading the state">
        {(state) => (
          <>
            <Notes grave notes={state.problems} />
            <Notes notes={state.missing} />
            <div class="columns">
              <Card title="Pipeline" aside={state.pipeline && <ObjectLink object={state.pipeline} />}>
                {state.shaders.map(({ stage, object, constants }) => (
                  <>
                    <div class="line">
                      <span class="chip">{spaced(stage)}</span>
                      <Link to={{ tab: "shader", stage }}>{objectName(object)}</Link>
                    </div>
                    <Members values={constants ?? {}} />
                  </>
                ))}
                <Members values={state.arguments} />
              </Card>
              {!!state.targets?.length && (
                <Card title="Targets">
                  {state.targets.map((target) => (
                    <ImageTile
                      event={state.event}
                      slot={{ ...target, index: 0, resource: target }}
                      role={spaced(target.slot)}
                    />
                  ))}
                </Card>
              )}
              {state.push_constants.map(({ name, values }) => (
                <Card title={name || "Push constants"} aside={<small>push constants</small>}>
                  <Members values={values ?? {}} />
                </Card>
              ))}
              {state.descriptors.map((descriptor) => (
                <Binding event={state.event} descriptor={descriptor} onMore={() => setItems(4 * items)} />
              ))}
              {Object.keys(state.settings ?? {}).length > 0 && (
                <Card title="Fixed functions">
                  <Members
                    values={shortened(state.settings!) as State["arguments"]}
                    after={(name) =>
                      state.dynamic?.[name] != null && (
                        <Link class="aside" to={toEvent(state.dynamic[name], "call")}>
                          set at {state.dynamic[name]}
                        </Link>
                      )
                    }
                  />
                </Card>
              )}
              {[...(state.vertex_buffers ?? []), state.index_buffer].map(
                (buffer) =>
                  buffer && (
                    <Card title={"binding" in buffer ? `Vertex buffer ${buffer.binding}` : "Index buffer"}>
                      <Value value={shortened(buffer)} />
                    </Card>
                  ),
              )}
            </div>
          </>
        )}
      </Loaded>
    </div>
  );
}
