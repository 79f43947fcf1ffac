// Changes a shader, and shows the picture before and after.

import { useState } from "preact/hooks";
import type { Image, Shader, Source } from "../answers";
import { useAsk } from "../ask";
import { type Edit, editsOf, editsWithout, setEdits } from "../edits";
import { CodeEditor } from "../parts/code";
import { Choice, save } from "../parts/controls";
import { Busy, Failure } from "../parts/loaded";
import { type Camera, Picture } from "../parts/picture";
import { numberIn, place, shownFile } from "../place";
import { baseName, objectName } from "../words";

/** As `replace` names it. A WGSL module is changed whole. */
export const editedName = ({ object, stage, language }: Shader) =>
  language === "WGSL" ? `${object.id}` : `${object.id}:${stage}`;

// Text that was typed and not applied, so that a look at another tab loses nothing.
const drafts = new Map<string, Edit>();

/** The server reads no files for an edit, so those that the capture holds are pasted in. */
function withIncludes(source: Source, others: Source[], pasted = new Set([source])): string {
  return source.text.replaceAll(/^[ \t]*#[ \t]*include[ \t]*["<](.+?)[">].*$/gm, (line, name: string) => {
    const found =
      others.find((one) => one.name.endsWith(name)) ?? others.find((one) => baseName(one.name) === baseName(name));
    if (!found) return line;
    return pasted.has(found) ? "" : withIncludes(found, others, pasted.add(found));
  });
}

function originalOf(shader: Shader, inAssembly: boolean): Edit {
  const language = shader.language?.toLowerCase() ?? "";
  const [source] = shader.sources;
  const isCompiled = !inAssembly && source?.text && ["glsl", "hlsl", "wgsl"].includes(language);
  const text = isCompiled ? withIncludes(source, shader.sources) : (shader.disassembly ?? "");
  return { shader: editedName(shader), language: isCompiled ? language : "spvasm", text };
}

/** The line of `text` that was being debugged. Pasted headers and edits move it, so it is known by its words. */
function debuggedLine(text: string, { sources }: Shader) {
  const line = numberIn(place.line) ?? 0;
  const source = sources.find((one) => one.name === place.source) ?? sources[0];
  const words = source?.text?.split(/\r?\n/)[line - 1];
  const found = words ? text.split(/\r?\n/).indexOf(words, source === sources[0] ? line - 1 : 0) + 1 : 0;
  return found || line || 1;
}

function Preview(props: { title: string; args: object; camera: ReturnType<typeof useState<Camera | undefined>> }) {
  const asked = useAsk<Image>("image", { ...props.args, opaque: true, picture: "png" }, { keep: true });
  return (
    <>
      <h3>{props.title}</h3>
      <Picture label={props.title} picture={asked.picture} shared={props.camera}>
        {asked.error && <Failure from={asked} />}
        {asked.busy && <Busy from={asked} doing="Replaying" />}
      </Picture>
    </>
  );
}

type Props = { event: number; shader: Shader; inAssembly: boolean; onClose: () => void };

export function ShaderEditor({ event, shader, inAssembly, onClose }: Props) {
  const name = editedName(shader);
  const draftName = `${shownFile()} ${name}`;
  const applied = editsOf().find((one) => one.shader === name);
  const original = originalOf(shader, inAssembly);
  const [draft, setDraft] = useState(drafts.get(draftName) ?? applied ?? original);
  const [tried, setTried] = useState<Edit[]>();
  const [showsTarget, setShowsTarget] = useState(false);
  const camera = useState<Camera | undefined>(undefined);
  const where = showsTarget ? { event } : {};

  // Only an edit that compiles and runs is handed to the other views.
  const trial = useAsk("replay", tried && { edits: tried });
  if (tried && trial.answer) {
    setTried(undefined);
    setEdits(tried);
  }
  const apply = () => {
    setTried([...editsWithout(name), draft]);
    trial.retry();
  };
  const type = (text: string) => {
    drafts.set(draftName, { ...draft, text });
    setDraft({ ...draft, text });
  };
  const revert = () => {
    drafts.delete(draftName);
    setDraft(original);
    setTried(undefined);
    setEdits(editsWithout(name));
  };
  const message = trial.error?.message ?? "";
  const faults = [...message.matchAll(/edited\.\w+:(\d+)/g)].map((match) => +match[1]);
  return (
    <>
      <div class="toolbar">
        <b class="clipped">Editing {objectName(shader.object)}</b>
        <span class="chip">{draft.language}</span>
        <span class="grow" />
        <button class="primary" disabled={trial.busy || draft.text === applied?.text} onClick={apply}>
          Apply <kbd>Ctrl+Enter</kbd>
        </button>
        <button disabled={!applied && draft.text === original.text} onClick={revert}>
          Revert this shader
        </button>
        <button
          onClick={() => save(`${baseName(objectName(shader.object))}.${draft.language}`, new Blob([draft.text]))}
        >
          Save
        </button>
        <button onClick={onClose}>Done</button>
      </div>
      {trial.busy && <Busy from={trial} doing="Compiling and replaying" />}
      {message && (
        <pre class="compiler" role="alert">
          {message.replaceAll(" | ", "\n")}
        </pre>
      )}
      <div class="beside">
        <CodeEditor
          text={draft.text}
          faults={faults}
          firstLine={debuggedLine(draft.text, shader)}
          onInput={type}
          onApply={apply}
        />
        <aside class="previews">
          <Choice
            label="What to show"
            value={showsTarget ? "target" : ""}
            choices={[
              ["", "The final picture"],
              ["target", "This draw's target"],
            ]}
            onChange={(one) => setShowsTarget(!!one)}
          />
          <Preview title="As captured" args={{ ...where, edits: undefined }} camera={camera} />
          {editsOf().length > 0 && <Preview title="With your edits" args={where} camera={camera} />}
        </aside>
      </div>
    </>
  );
}
