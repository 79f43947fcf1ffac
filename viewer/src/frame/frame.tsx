// The event tree, and all that is known of the selected event.

import type { GpuEvent, Location } from "../answers";
import { useAsk } from "../ask";
import { useFile } from "../file";
import { useKeys } from "../keys";
import { Link, Tabs } from "../parts/links";
import { go, numberIn, place, steppedTo } from "../place";
import { Call } from "./call";
import { EventTree, lastStep, useRowChoice } from "./event_tree";
import { Mesh } from "./mesh";
import { PixelStory } from "./pixel_story";
import { Shaders } from "./shaders";
import { DrawState } from "./state";
import { Targets } from "./targets";

const TABS = { picture: "Picture", state: "State", shader: "Shader", mesh: "Mesh", call: "Call" };

// A picture that is further away would keep the device from what is asked next.
const MOST_EVENTS_READ_AHEAD = 1000;

function Crumbs({ event }: { event?: number }) {
  const about = useAsk<GpuEvent>("event", event !== undefined && { id: event }, { keep: true, delayMs: 40 }).answer;
  if (event === undefined) return <b class="crumbs">End of the frame</b>;
  return (
    <span class="crumbs clipped" aria-label="Selected event">
      {about?.parents
        .filter((parent) => parent.kind === "marker")
        .map((parent) => [<Link to={steppedTo(parent.id)}>{parent.name}</Link>, " / "])}
      <b>{about?.name}</b> <span class="id">{about?.id}</span>
    </span>
  );
}

export function Frame() {
  const { canReplay, isEager } = useFile();
  const rows = useRowChoice();
  const event = numberIn(place.event);
  const location = useAsk<Location>("locate", event !== undefined && { ...rows.choice, event }, { keep: true });
  const here = location.args?.event === event ? location.answer : undefined;
  const step = lastStep?.event === event ? lastStep : undefined;
  const next = (isEager && step && here?.[step.way].work) || undefined;
  const ahead = next && Math.abs(next - event!) <= MOST_EVENTS_READ_AHEAD ? next : undefined;
  // A marker or a pass is shown as its last draw leaves it, since its end may discard the targets.
  const shown = event === undefined || step ? event : (here?.last_work?.id ?? (here ? event : null));
  const tab = place.tab && place.tab in TABS ? place.tab : canReplay ? "picture" : "call";
  const names = Object.keys(TABS);
  const turn = (by: number) => () => go({ tab: names.at((names.indexOf(tab) + by) % names.length) });
  useKeys({ "[": turn(-1), "]": turn(1) });
  return (
    <div class="frame">
      <EventTree {...rows} event={event} here={here} />
      <div class="stage">
        <div class="line top">
          <Tabs label="About the event" tabs={TABS} current={tab} to={(name) => ({ tab: name })} />
          <Crumbs event={event} />
        </div>
        {tab === "picture" && <Targets event={shown} ahead={ahead} />}
        {tab === "state" && <DrawState event={event} />}
        {tab === "shader" && <Shaders event={event} />}
        {tab === "mesh" && <Mesh event={event} />}
        {tab === "call" && <Call event={event} />}
      </div>
      {place.pin && tab === "picture" && <PixelStory pin={place.pin} />}
    </div>
  );
}
