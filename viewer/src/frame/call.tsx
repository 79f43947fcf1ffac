import type { GpuEvent } from "../answers";
import { useAsk } from "../ask";
import { Card } from "../parts/controls";
import { Empty, Loaded } from "../parts/loaded";
import { PlainTable } from "../parts/table";
import { Members, Value } from "../parts/values";

export function Call({ event }: { event?: number }) {
  const asked = useAsk<GpuEvent>("event", event !== undefined && { id: event }, { keep: true, delayMs: 40 });
  if (event === undefined) return <Empty title="Choose an event to see its arguments and counters." />;
  return (
    <div class="scrolls">
      <Loaded from={asked} doing="Reading the call">
        {(call) => (
          <>
            <Card title={call.name} aside={<span class="chip">{call.kind}</span>}>
              {call.global_id != null && <Members values={{ "Global ID": call.global_id }} />}
              {call.arguments === null ? (
                <p class="note">The file holds no arguments for it.</p>
              ) : (
                <Value value={call.arguments} />
              )}
            </Card>
            {call.callstack.length > 0 && (
              <Card title="Recorded from">
                <PlainTable rows={call.callstack} names={["function", "file", "line", "module"]} />
              </Card>
            )}
            {Object.keys(call.counters ?? {}).length > 0 && (
              <Card title="Counters">
                <Members values={call.counters!} />
              </Card>
            )}
          </>
        )}
      </Loaded>
    </div>
  );
}
