import { useLayoutEffect, useRef } from "preact/hooks";

/** By key, such as "n", "?" or "Shift+ArrowUp". */
export type Keys = Record<string, (() => void) | false | undefined>;

export function pressKey(keys: Keys, event: KeyboardEvent) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented) return;
  const action = keys[event.shiftKey && event.key.length > 1 ? `Shift+${event.key}` : event.key];
  if (!action) return;
  event.preventDefault();
  action();
}

/** Keys that work anywhere but in a field. */
export function useKeys(keys: Keys) {
  const latest = useRef(keys);
  latest.current = keys;
  useLayoutEffect(() => {
    const listener = (event: KeyboardEvent) => {
      const inField = (event.target as Element).closest?.("input:not([type=checkbox]), textarea, select, dialog");
      if (!inField) pressKey(latest.current, event);
    };
    addEventListener("keydown", listener);
    return () => removeEventListener("keydown", listener);
  }, []);
}
