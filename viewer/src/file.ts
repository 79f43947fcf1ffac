// What every view knows of the open file.

import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Info, Profile } from "./answers";
import type { Asked } from "./ask";

export type OpenFile = {
  names: string[];
  info: Info;
  /** An export or a crash record holds no commands. */
  canReplay: boolean;
  hasCrash: boolean;
  /** A timing capture holds many frames' times, and no events. */
  isTiming: boolean;
  /** Whether the device is used for what nobody has asked for. A frame that crashed may do so again. */
  isEager: boolean;
  times: Asked<Profile>;
  measure: () => void;
};

export const FileContext = createContext<OpenFile>(null!);
export const useFile = () => useContext(FileContext);
