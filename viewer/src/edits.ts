// The shaders that the user has changed, by file. Every replay gets them, and they last as long as the tab.

import { adjust, shownFile } from "./place";

export type Edit = { shader: string; language: string; text: string };

const storageKey = `edits ${location.search}`;
const byFile: Edit[][] = JSON.parse(sessionStorage.getItem(storageKey) ?? "[[], []]");

export const editsOf = (file = shownFile()) => byFile[file];
export const editsWithout = (shader: string) => editsOf().filter((edit) => edit.shader !== shader);

export function setEdits(all: Edit[]) {
  byFile[shownFile()] = all;
  adjust({ line: null, source: null });
  sessionStorage.setItem(storageKey, JSON.stringify(byFile));
}
