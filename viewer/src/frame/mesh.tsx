// A draw's vertices, before and after its shaders: in 3D and as a table.

import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { State } from "../answers";
import { useAsk } from "../ask";
import { pressKey } from "../keys";
import { Choice, Field, followDrag, Toggle, useSize } from "../parts/controls";
import { Link } from "../parts/links";
import { Empty, Loaded, Notes } from "../parts/loaded";
import { type Columns, columnsOf, Pager, Table } from "../parts/table";
import { Value } from "../parts/values";
import { numberIn, toDebugger } from "../place";
import { count, spaced } from "../words";
import { createScene, type Orbit, type Shape, type Vector } from "./mesh_scene";
import { type Input, inputPoint, inputShape, type Output, outputShape } from "./mesh_shapes";

const MOST_VERTICES = 150_000;
const PAGE_ROWS = 60;
const FIRST_ORBIT: Orbit = { yaw: -0.4, pitch: 0.3, zoom: 1, x: 0, y: 0 };

function Scene({ shape, chosen }: { shape: Shape; chosen?: Vector }) {
  const [box, { width, height }] = useSize<HTMLDivElement>();
  const canvas = useRef<HTMLCanvasElement>(null);
  const [draw, setDraw] = useState<ReturnType<typeof createScene>>();
  const [orbit, setOrbit] = useState(FIRST_ORBIT);
  useLayoutEffect(() => {
    const element = canvas.current!;
    const made = createScene(element);
    setDraw(() => made);
    // A page may hold only a few contexts.
    return () => element.getContext("webgl2")?.getExtension("WEBGL_lose_context")?.loseContext();
  }, []);
  useLayoutEffect(() => draw?.(shape, orbit, chosen));
  const turn = (dx: number, dy: number) =>
    setOrbit({ ...orbit, yaw: orbit.yaw - dx / 150, pitch: orbit.pitch + dy / 150 });
  const pan = (dx: number, dy: number) =>
    setOrbit({ ...orbit, x: orbit.x + (2 * dx) / height, y: orbit.y - (2 * dy) / height });
  const zoom = (factor: number) =>
    setOrbit({ ...orbit, zoom: orbit.zoom * factor, x: orbit.x * factor, y: orbit.y * factor });
  const keys = {
    "+": () => zoom(1.3),
    "=": () => zoom(1.3),
    "-": () => zoom(1 / 1.3),
    0: () => setOrbit(FIRST_ORBIT),
    "Shift+ArrowLeft": () => turn(-30, 0),
    "Shift+ArrowRight": () => turn(30, 0),
    "Shift+ArrowUp": () => turn(0, -30),
    "Shift+ArrowDown": () => turn(0, 30),
  };
  return (
    <div class="picture scene" ref={box}>
      <canvas
        ref={canvas}
        width={Math.max(Math.round(width * devicePixelRatio), 1)}
        height={Math.max(Math.round(height * devicePixelRatio), 1)}
        role="img"
        aria-label="The mesh in 3D"
        tabIndex={0}
        onKeyDown={(event) => pressKey(keys, event)}
        onPointerDown={(event) => followDrag(event, event.shiftKey || event.button === 1 ? pan : turn)}
        onWheel={(event) => (event.preventDefault(), zoom(2 ** (-event.deltaY / (event.deltaMode ? 15 : 500))))}
      />
      <small class="zoom">drag to turn · Shift+drag to pan · scroll to zoom</small>
      {draw === null && (
        <div class="over">
          <Empty title="This browser has no WebGL 2, so it cannot draw the mesh." />
        </div>
      )}
    </div>
  );
}

type ViewProps<T> = {
  vertices: T[];
  total: number;
  shape: Shape;
  pointOf: (index: number) => Vector;
  columns: Columns<T>;
};

function Vertices<T>({ vertices, total, shape, pointOf, columns }: ViewProps<T>) {
  const [wanted, setOffset] = useState(0);
  const [chosen, setChosen] = useState(-1);
  const offset = wanted < vertices.length ? wanted : 0;
  const choose = (_: T, index: number) => (
    <button class="quiet id" title="Mark it in the view" onClick={() => setChosen(offset + index)}>
      {offset + index}
    </button>
  );
  return (
    <>
      <Scene shape={shape} chosen={vertices[chosen] ? pointOf(chosen) : undefined} />
      <div class="scrolls vertices">
        {total > vertices.length && (
          <Notes
            notes={[
              `These are the first ${count(vertices.length)} of ${count(total)} vertices. \`gpuwhy mesh -o\` writes them all.`,
            ]}
          />
        )}
        <Pager offset={offset} size={PAGE_ROWS} total={vertices.length} onMove={setOffset} />
        <Table
          rows={vertices.slice(offset, offset + PAGE_ROWS)}
          columns={{ "#": choose, ...columns }}
          isChosen={(_, index) => offset + index === chosen}
        />
      </div>
    </>
  );
}

type Inputs = {
  event: number;
  draws: number;
  arguments: { instances: number };
  attributes: { name: string; location: number }[];
  vertices: Input[];
  total: number;
  problems: string[];
};

function InputMesh({ answer, instance, draw }: { answer: Inputs; instance: number; draw: number }) {
  const { event, vertices } = answer;
  const names = Object.keys(vertices.find((vertex) => !vertex.restart)?.values ?? {});
  const [chosen, setAttribute] = useState("");
  const attribute = names.find((name) => name === chosen) ?? names.find((name) => /pos/i.test(name)) ?? names[0];
  const topology = `${useAsk<State>("state", { event, no_replay: true }).answer?.settings?.topology}`;
  const shape = useMemo(() => inputShape(vertices, attribute, topology), [vertices, attribute, topology]);
  if (!attribute)
    return <Empty title="This draw reads no vertex buffers, so its shape is only known after its shaders." />;
  const debug = ({ vertex, restart }: Input) =>
    !restart && <Link to={toDebugger({ event, vertex, instance, draw, stage: "vertex", line: null })}>Debug</Link>;
  return (
    <>
      <div class="toolbar">
        <span class="faint">Position from</span>
        <Choice
          label="The attribute that is the position"
          value={attribute}
          choices={names.map((name) => [name])}
          onChange={setAttribute}
        />
        <Notes grave notes={answer.problems} />
      </div>
      <Vertices
        {...answer}
        shape={shape}
        pointOf={(index) => inputPoint(vertices[index], attribute)}
        columns={{
          "": debug,
          "from index": (row) => <Value value={row.restart ? "restart" : row.index} />,
          ...columnsOf(names, (row: Input) => row.values ?? {}),
        }}
      />
    </>
  );
}

type Outputs = { topology: string; primitives: Record<string, number>; vertices: Output[]; total: number };

function OutputMesh({ answer }: { answer: Outputs }) {
  const { vertices, topology, primitives } = answer;
  const shape = useMemo(() => outputShape(vertices, topology), [answer]);
  const own = columnsOf(["primitive", "vertex_index", "position", "screen"], (row: Output) => row, spaced);
  return (
    <>
      <div class="toolbar">
        {Object.entries(primitives).map(
          ([fate, number]) =>
            number > 0 && (
              <span class={fate === "kept" ? "chip good" : fate === "not_finite" ? "chip error" : "chip"}>
                {count(number)} {fate === "total" ? topology : spaced(fate)}
              </span>
            ),
        )}
      </div>
      <Vertices
        {...answer}
        shape={shape}
        pointOf={(index) => shape.points[index]}
        columns={{
          ...own,
          ...columnsOf(
            Object.keys(vertices[0]?.outputs ?? {}),
            (row: Output) => row.outputs,
            (name) => `out ${name}`,
          ),
        }}
      />
    </>
  );
}

export function Mesh({ event }: { event?: number }) {
  const [side, setSide] = useState<"input" | "output">();
  const [part, setPart] = useState({ event, instance: 0, draw: 0 });
  const { instance, draw } = part.event === event ? part : { instance: 0, draw: 0 };
  const options = { keep: true, delayMs: 100 };
  const inputs = useAsk<Inputs>(
    "vertices",
    side !== "output" && { event, instance, draw, limit: MOST_VERTICES },
    options,
  );
  const showsOutput = side ? side === "output" : inputs.answer?.attributes.length === 0;
  const outputs = useAsk<Outputs>("mesh", showsOutput && { event, limit: MOST_VERTICES }, options);
  const chooser = (key: "instance" | "draw", most = 1) =>
    !showsOutput &&
    (most > 1 || { instance, draw }[key] > 0) && (
      <span class="line">
        <span class="faint">{key}</span>
        <Field
          label={`Which ${key}`}
          value={`${{ instance, draw }[key]}`}
          onChange={(text) => setPart({ event, instance, draw, [key]: numberIn(text) ?? 0 })}
        />
      </span>
    );
  return (
    <>
      <div class="toolbar">
        <span class="joined">
          <Toggle on={!showsOutput} onChange={() => setSide("input")}>
            Before the shaders
          </Toggle>
          <Toggle on={showsOutput} onChange={() => setSide("output")}>
            After the shaders
          </Toggle>
        </span>
        {chooser("instance", inputs.answer?.arguments.instances)}
        {chooser("draw", inputs.answer?.draws)}
      </div>
      {showsOutput ? (
        <Loaded key="output" from={outputs} doing="Running the shaders">
          {(answer) => <OutputMesh answer={answer} />}
        </Loaded>
      ) : (
        <Loaded key="input" from={inputs} doing="Reading the vertices">
          {(answer) => <InputMesh answer={answer} instance={instance} draw={draw} />}
        </Loaded>
      )}
    </>
  );
}
