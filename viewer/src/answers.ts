// The answers that the page reads. docs/commands.md and docs/viewer.md describe them in full.

export type Json = null | boolean | number | string | Json[] | { [key: string]: Json };
export type Values = Record<string, Json>;
/** NaN and the infinities come as text. */
export type Texel = (number | string)[];
export type Point = [number, number];
export type Severity = "error" | "warning" | "info";

export type Reference = { id: number; type: string; name: string };
export type Target = Reference & { slot: string; number: number; mip: number; layer: number; format: string };
export type GpuObject = Reference & { created: number | null; destroyed: number | null; properties: Values };

export type Info = {
  api: string | null;
  program: string | null;
  device: string | { name: string } | null;
  counts: Record<string, number>;
  /** A timing capture has these, and neither `counts` nor `lacks`. */
  kind?: string;
  unit?: string;
  main_device?: number;
  imported_from?: string;
  lacks: string[];
  notes?: string[];
  crash?: { verdict: string };
};

export type Row = {
  id: number;
  kind: string;
  name: string;
  depth: number;
  gpu_ms?: number;
  open?: boolean;
  work?: number;
  within?: string;
};
type Neighbours = { row: number | null; work: number | null };
export type Location = {
  parents: number[];
  row: number | null;
  last_work?: Row;
  previous: Neighbours;
  next: Neighbours;
};

export type GpuEvent = {
  id: number;
  kind: string;
  name: string;
  parents: { id: number; kind: string; name: string }[];
  arguments: Json;
  callstack: Values[];
  counters?: Values;
  global_id?: number | null;
};

export type Pass = {
  id: number;
  name: string;
  type: string;
  first_event: number;
  last_draw: number | null;
  draws: number;
  targets: Target[];
  gpu_ms: number | null;
};

export type Timed = { id: number; name: string; path: string; gpu_ms: number | null; share: number | null };
export type Profile = {
  frame_ms: number | null;
  timed_by: string | null;
  device: { name: string } | null;
  notes: string[];
  passes: (Timed & Pass & { likely_ms?: number | null })[];
  events: Timed[];
};

/** A place in an image or a buffer. */
export type Site = {
  resource?: Reference;
  pixel?: Point;
  offset?: number;
  aspect?: string;
  mip?: number;
  layer?: number;
  sample?: number | string | null;
};

export type Image = Site & {
  resource: Reference;
  event: number;
  width: number;
  height: number;
  format: string;
  range: Point | null;
  undefined: boolean;
  overlay?: { name: string; color: number[]; pixels: number }[];
  statistics?: Values[];
  histogram?: { range: Point; counts: Record<string, number[]> };
};

export type Fragment = {
  event: number;
  name: string;
  path: string;
  kind: string;
  result: string;
  wrote: boolean;
  after: Texel | null;
  output?: Texel | null;
  fragment?: number | null;
  primitive?: number | null;
  depth?: number | null;
};
export type History = Site & {
  fragments: Fragment[];
  total: number;
  initial: Texel | null;
  initial_undefined: boolean;
  value: Texel;
  verified: boolean;
  notes: string[];
};

export type SourcePlace = {
  line: number | null;
  file?: string;
  function?: string;
  source?: string;
  instruction?: string;
};
export type Step = Site &
  SourcePlace & {
    event: number | null;
    name: string;
    path: string;
    kind: string;
    stage?: string;
    value?: Json;
    fragment?: number;
    thread?: number[];
    vertex?: number;
    instance?: number;
    draw?: number;
    matches_gpu?: boolean | null;
    comparison?: string;
    inputs?: (Site & { kind: string; name: string; value: Json; followed: boolean; problem?: string })[];
    caveats?: { text: string }[];
  };
export type Origin = Step & {
  why: string;
  certainty: string;
  dropped: { event: number; path: string; fate: string }[];
};
export type Explanation = { steps: Step[]; origin: Origin; ranking: string };
export type NanSearch = { first: Step | null; origin: Origin; left_over: Site[]; notes: string[] };
export type Verdict = {
  verdict: string;
  why: string;
  by: { event: number; path: string } | null;
  primitives: Record<string, number> | null;
  stages: Values[];
  pixel: Point | null;
  notes: string[];
};

export type TraceStep = SourcePlace & { depth: number; values: Values };
export type Run = {
  event: number;
  stage: string;
  result?: string;
  trace: TraceStep[];
  outputs: Values;
  reads: (Site & { name: string; value: Json })[];
  stores: (Site & { name: string; value: Json })[];
  discarded: SourcePlace | null;
  not_finite: (SourcePlace & { kind: string; made_here: boolean }) | null;
  matches_gpu: boolean | null;
  comparison: string;
  missing: string[];
  caveats: { text: string }[];
  omitted_steps: number;
  omitted_at: number;
};

export type Source = { name: string; text: string };
export type Shader = {
  stage: string;
  entry_point: string;
  object: Reference;
  language: string | null;
  sources: Source[];
  disassembly: string | null;
};

export type Slot = {
  index: number;
  resource?: Reference | null;
  view?: Reference | null;
  sampler?: Reference | null;
  format?: string;
  mip?: number;
  layer?: number;
  offset?: number;
  size?: number;
  values?: Values | null;
  shortened?: boolean;
};
export type Descriptor = {
  set: number;
  binding: number;
  name: string;
  type: string;
  used: boolean;
  total: number;
  slots: Slot[];
};
export type State = {
  event: number;
  kind: string;
  arguments: Values;
  pipeline: Reference | null;
  shaders: { stage: string; entry_point: string; object: Reference; constants: Values }[];
  targets?: Target[];
  settings?: Values;
  dynamic?: Record<string, number>;
  vertex_buffers?: Values[];
  index_buffer?: Values | null;
  descriptors: Descriptor[];
  push_constants: { name: string; values: Values }[];
  problems: string[];
  missing: string[];
};

export type Finding = {
  rule: string;
  severity: Severity;
  certainty: string;
  event: number | null;
  path: string | null;
  why: string;
  fix: string | null;
  objects?: Reference[];
  events?: number[];
  earlier?: Json;
  count?: number;
};
export type Findings = { findings: Finding[]; total: number; missing?: string[] };

export type CrashNode = {
  depth: number;
  status: string;
  kind: string;
  name: string;
  collapsed?: number;
  event?: number;
};
export type Crash = {
  cause: string;
  verdict: string;
  certainty: string;
  notes: string[];
  in_progress: { path: string; name: string; event?: number; pipeline: { id: Json; name: string | null } | null }[];
  in_progress_total: number;
  page_fault: {
    address: string;
    access: string | null;
    verdict: string | null;
    resources: (Values & { name: string | null; type: string; destroyed: boolean; size: number; timeline: Values[] })[];
    timeline?: Values[];
  } | null;
  command_buffers: { id: Json; name: string | null; queue: string | null; status: string; tree: CrashNode[] }[];
} & Values;
