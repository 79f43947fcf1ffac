import { render } from "preact";
import { App } from "./app";
import { onMove } from "./place";
import "./style/base.css";
import "./style/parts.css";
import "./style/frame.css";
import "./style/views.css";

const draw = () => render(<App />, document.body);
// Not at once, since a move may come from within a render.
onMove(() => queueMicrotask(draw));
draw();
