// The first screen: the final picture, the passes that made it, and what is wrong.

import type { Image, Pass, Point } from "../answers";
import { type Asked, useAsk } from "../ask";
import { editsOf } from "../edits";
import { useFile } from "../file";
import { Card, Figures } from "../parts/controls";
import { EventLink, Link } from "../parts/links";
import { Busy, Empty, Failure, Loaded, Notes } from "../parts/loaded";
import { Picture } from "../parts/picture";
import { Bar } from "../parts/table";
import { PassThumbnail } from "../parts/thumbnail";
import { go, pinOf, toEvent } from "../place";
import { baseName, count, counted, duration, parted } from "../words";
import { CrashSummary } from "./crash";
import { TopFindings } from "./findings";
import { SlowestPasses, Timeline, WithTimes } from "./timing";

const MOST_PASSES = 300;
const SLOWEST_LISTED = 6;

const PICTURE = { opaque: true, picture: "png" };

function FinalPicture({ own }: { own: Asked<Image> }) {
  const { isEager } = useFile();
  const needsReplay = editsOf().length > 0 || (!!own.error && isEager);
  const replayed = useAsk<Image>("image", needsReplay && PICTURE);
  const shown = needsReplay ? replayed : own;
  const pick = (pixel: Point) =>
    go({ ...toEvent(null), pixel: pixel.join(), pin: pinOf(null, { pixel }), story: null });
  return (
    <section class="card final">
      <Picture label="The final picture" picture={shown.picture} onPick={pick}>
        {shown.error?.message.includes("--resource") ? (
          <Empty title="This frame presents nothing and draws no picture.">
            <Link to={{ view: "objects" }}>See its images and buffers</Link>
          </Empty>
        ) : (
          shown.error && <Failure from={shown} />
        )}
        {shown.busy && <Busy from={shown} doing={needsReplay ? "Replaying the frame" : "Reading the picture"} />}
      </Picture>
      {shown.answer && (
        <div class="status">
          <b class="grow">Something looks wrong? Click it to see what drew it.</b>
          <span class="faint clipped">
            {parted(
              `${shown.answer.width}×${shown.answer.height}`,
              needsReplay ? "as replayed" : "as the program produced it",
            )}
          </span>
        </div>
      )}
    </section>
  );
}

function PassStrip() {
  const { times, measure } = useFile();
  const asked = useAsk<{ passes: Pass[]; total: number }>("passes", { limit: MOST_PASSES });
  const timed = new Map(times.answer?.passes.map((pass) => [pass.id, pass]));
  const aside = times.busy ? (
    <Busy from={times} doing="Timing" />
  ) : times.answer?.frame_ms != null ? (
    <small>{parted(`timed by ${times.answer.timed_by}`, times.answer.device?.name)}</small>
  ) : (
    <button title={times.error?.message} onClick={measure}>
      {times.error ? "Retry timing" : "Time the passes"}
    </button>
  );
  return (
    <Card title="Passes" class="strip" aside={aside}>
      <Loaded from={asked} doing="Listing the passes">
        {({ passes, total }) => (
          <nav
            aria-label="Passes"
            onWheel={(event) => event.deltaX === 0 && event.currentTarget.scrollBy(event.deltaY, 0)}
          >
            {passes.map((pass) => (
              <Link class="pass-tile" to={toEvent(pass.last_draw ?? pass.first_event)} title={pass.name}>
                <PassThumbnail pass={pass} />
                <b class="clipped">{pass.name}</b>
                <span class="line spread">
                  <small>
                    {pass.type === "compute"
                      ? counted(pass.draws, "dispatch", "dispatches")
                      : counted(pass.draws, "draw")}
                  </small>
                  <span>{duration(timed.get(pass.id)?.gpu_ms ?? pass.gpu_ms)}</span>
                </span>
                <Bar share={timed.get(pass.id)?.share} />
              </Link>
            ))}
            {total > passes.length && (
              <Link class="pass-tile" to={toEvent(null)}>
                {count(total - passes.length)} more are in the event tree
              </Link>
            )}
            {total === 0 && <p class="note">The frame has no passes.</p>}
          </nav>
        )}
      </Loaded>
    </Card>
  );
}

function Summary() {
  const { info, times } = useFile();
  const { draws, dispatches, passes } = info.counts;
  const device = typeof info.device === "string" ? info.device : info.device?.name;
  const figures = {
    "GPU time": duration(times.answer?.frame_ms),
    [passes === 1 ? "pass" : "passes"]: passes > 0 && count(passes),
    [draws === 1 ? "draw" : "draws"]: count(draws),
    [dispatches === 1 ? "dispatch" : "dispatches"]: dispatches > 0 && count(dispatches),
  };
  return (
    <Card
      title={info.program ? baseName(info.program) : (info.imported_from ?? "The frame")}
      aside={info.api && <span class="chip">{info.api}</span>}
    >
      <Figures figures={figures} />
      <p class="note">{parted(device, info.program && info.imported_from)}</p>
      {info.lacks.length > 0 && (
        <details open={!!info.imported_from && info.api !== "WebGPU"}>
          <summary>What the file lacks</summary>
          <Notes notes={info.lacks} />
        </details>
      )}
    </Card>
  );
}

function SlowestDraws() {
  const slowest = useFile().times.answer?.events.slice(0, SLOWEST_LISTED) ?? [];
  if (slowest.length === 0) return null;
  return (
    <Card title="Slowest work" aside={<Link to={{ view: "timing", tab: null }}>The timeline</Link>}>
      {slowest.map((one) => (
        <div class="line ranked">
          <span class="clipped grow">
            <EventLink event={one.id} path={one.path || one.name} />
          </span>
          {duration(one.gpu_ms)}
          <Bar share={one.share} />
        </div>
      ))}
    </Card>
  );
}

export function Overview() {
  const { canReplay, hasCrash } = useFile();
  // The program's own picture needs no replay, so it is there at once however large the frame is.
  const own = useAsk<Image>("image", canReplay && editsOf().length === 0 && { ...PICTURE, screenshot: true });
  const hasPicture = canReplay && !(hasCrash && !own.answer);
  return (
    <div class="overview">
      {hasPicture ? (
        <FinalPicture own={own} />
      ) : (
        <div class="stack">
          {hasCrash ? (
            <CrashSummary />
          ) : (
            <WithTimes>{(profile) => [<Timeline profile={profile} />, <SlowestPasses profile={profile} />]}</WithTimes>
          )}
        </div>
      )}
      <div class="stack">
        {hasPicture && hasCrash && <CrashSummary />}
        <Summary />
        {canReplay && <TopFindings />}
        {!hasCrash && <SlowestDraws />}
      </div>
      {canReplay && <PassStrip />}
    </div>
  );
}
