import { useLayoutEffect, useRef } from "preact/hooks";

const KEYS = {
  Anywhere: { "1 to 9": "go to a view", t: "light or dark", "?": "this list", Tab: "reach any link or control" },
  Events: {
    "↑ ↓": "the previous or next draw",
    "Shift+↑ ↓": "the previous or next row",
    "← →": "close or open a group, in the tree",
    End: "the end of the frame",
    "/": "search",
    "[ ]": "the previous or next tab",
  },
  "A focused picture, mesh or timeline": {
    "+ − 0": "zoom in, out, or to fit",
    Enter: "pick the pixel in the middle",
    "Shift+arrows": "move the pixel, or turn the mesh",
  },
  "A picked pixel": { h: "its history", e: "explain it", Esc: "let it go" },
  "The debugger": {
    "s or →, b or ←": "step on, or back",
    "n, o": "over a call, or out of it",
    "c, r": "run on, or back, to a breakpoint",
    p: "set a breakpoint, as does a line's number",
  },
};

export function Help({ onClose }: { onClose: () => void }) {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current!.showModal(), []);
  return (
    <dialog ref={dialog} aria-label="Keys" onClose={onClose} onClick={() => dialog.current!.close()}>
      <h2>Keys</h2>
      <div class="columns">
        {Object.entries(KEYS).map(([where, keys]) => (
          <section>
            <h3>{where}</h3>
            <dl class="members">
              {Object.entries(keys).map(([key, does]) => (
                <div>
                  <dt>
                    <kbd>{key}</kbd>
                  </dt>
                  <dd>{does}</dd>
                </div>
              ))}
            </dl>
          </section>
        ))}
      </div>
    </dialog>
  );
}
