// An event's shaders: to read, to run line by line, and to change.

import { useState } from "preact/hooks";
import type { Run, Shader, Source } from "../answers";
import { useAsk } from "../ask";
import { editsOf } from "../edits";
import { Code } from "../parts/code";
import { Choice, Field, Toggle } from "../parts/controls";
import { ObjectLink } from "../parts/links";
import { Busy, Failure, Loaded } from "../parts/loaded";
import { adjust, go, numberIn, packed, place, unpacked } from "../place";
import { baseName, spaced } from "../words";
import { Debugger } from "./debugger";
import { editedName, ShaderEditor } from "./shader_editor";

const MOST_STEPS = 20_000;
const INVOCATIONS: Record<string, [key: string, example: string]> = {
  vertex: ["vertex", "0"],
  fragment: ["pixel", "X,Y"],
  compute: ["thread", "0,0,0"],
};

/** The source files as they run, which for an edited shader is the edit. */
function sourcesOf(shader: Shader): Source[] {
  const edit = editsOf().find((one) => one.shader === editedName(shader));
  if (!edit) return shader.sources.filter((source) => source.text);
  return [{ name: `edited.${edit.language}`, text: edit.text }];
}

function Invocation({ stage }: { stage: string }) {
  if (!(stage in INVOCATIONS)) return null;
  const [key, example] = INVOCATIONS[stage];
  const current = place.run ? unpacked(place.run) : {};
  const suggested = stage === "fragment" ? (place.pixel ?? "") : example;
  const run = (text: string) =>
    go({ stage, run: text && packed({ ...current, fragment: null, [key]: text.replaceAll(" ", "") }), line: null });
  return (
    <span class="line">
      <span class="faint">{key}</span>
      <Field
        label={`The ${key} to debug`}
        placeholder={example}
        value={`${current[key] ?? suggested}`}
        onChange={run}
      />
      {place.run ? (
        <button onClick={() => run("")}>Stop debugging</button>
      ) : (
        <button
          class="primary"
          disabled={!suggested}
          title={suggested ? "" : "Type a pixel, or click one in the picture"}
          onClick={() => run(suggested)}
        >
          Debug
        </button>
      )}
    </span>
  );
}

function Stages({ event, shaders }: { event: number; shaders: Shader[] }) {
  const [showsDisassembly, setShowsDisassembly] = useState(false);
  const [edited, setEdited] = useState<string>();
  const shader = shaders.find((one) => one.stage === place.stage) ?? shaders.at(-1)!;
  const sources = sourcesOf(shader);
  const source = sources.find((one) => one.name === place.source) ?? sources[0];
  const inAssembly = !source || (showsDisassembly && !!shader.disassembly);
  const args = place.run
    ? { ...unpacked(place.run), event, steps: MOST_STEPS, instructions: showsDisassembly || undefined }
    : null;
  const run = useAsk<Run>("debug", edited === undefined && args);
  if (edited === editedName(shader))
    return <ShaderEditor event={event} shader={shader} inAssembly={inAssembly} onClose={() => setEdited(undefined)} />;
  if (edited !== undefined) setEdited(undefined);
  return (
    <>
      <div class="toolbar">
        <span class="joined" role="group" aria-label="Stage">
          {shaders.map((one) => (
            <Toggle on={one === shader} onChange={() => go({ stage: one.stage, run: null, line: null, source: null })}>
              {spaced(one.stage)}
            </Toggle>
          ))}
        </span>
        <ObjectLink object={shader.object} />
        {sources.length > 1 && !run.answer && (
          <Choice
            label="Source file"
            value={source.name}
            choices={sources.map(({ name }) => [name, baseName(name)])}
            onChange={(name) => adjust({ source: name, line: null })}
          />
        )}
        <span class="grow" />
        <Invocation stage={shader.stage} />
        {source && shader.disassembly && (
          <Toggle on={showsDisassembly} onChange={setShowsDisassembly}>
            SPIR-V
          </Toggle>
        )}
        <button onClick={() => setEdited(editedName(shader))}>Edit</button>
      </div>
      {run.error && <Failure from={run} />}
      {run.busy && <Busy from={run} doing="Running the shader" />}
      {run.answer ? (
        <Debugger key={JSON.stringify(run.args)} run={run.answer} sources={inAssembly ? [] : sources} />
      ) : (
        <>
          {!source && (
            <p class="banner">
              The program's compiler kept no source, as glslang -g and dxc -Zi do, so this is its SPIR-V.
            </p>
          )}
          <Code
            text={inAssembly ? (shader.disassembly ?? "") : source.text}
            current={inAssembly ? undefined : numberIn(place.line)}
          />
        </>
      )}
    </>
  );
}

export function Shaders({ event }: { event?: number }) {
  const asked = useAsk<{ event: number; shaders: Shader[] }>("shader", { event }, { keep: true, delayMs: 40 });
  return (
    <Loaded from={asked} doing="Reading the shaders">
      {(answer) =>
        answer.shaders.length > 0 ? <Stages {...answer} /> : <p class="note">This event has no shaders.</p>
      }
    </Loaded>
  );
}
