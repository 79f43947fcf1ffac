import { type ComponentChildren, createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Reference } from "../answers";
import { addressOf, type Changes, go, toEvent, toObject } from "../place";
import { objectName, parted, spaced } from "../words";

type Props = { to: Changes; current?: boolean; class?: string; title?: string; children: ComponentChildren };

/** A real link, so that it can be copied or opened in another tab. */
export function Link({ to, current, children, ...rest }: Props) {
  const follow = (event: MouseEvent) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(to);
  };
  return (
    <a href={addressOf(to)} aria-current={current ? "true" : undefined} onClick={follow} {...rest}>
      {children}
    </a>
  );
}

export function EventLink({ event, path, tab }: { event: number; path?: string | null; tab?: string }) {
  return (
    <Link to={toEvent(event, tab)}>
      {path ? `${path} ` : "event "}
      <span class="id">{event}</span>
    </Link>
  );
}

/** Whose objects are linked, where that need not be the shown file. */
export const LinkedFile = createContext<number | undefined>(undefined);

export function ObjectLink({ object }: { object: Reference }) {
  const file = useContext(LinkedFile);
  return (
    <Link
      to={{ ...toObject(object.id), ...(file !== undefined && { file, event: null, pin: null }) }}
      title={parted(`${spaced(object.type)} ${object.id}`, object.name)}
    >
      {objectName(object)}
    </Link>
  );
}

/** `tabs` maps each one's name in the address to its title. */
export function Tabs(props: {
  label: string;
  tabs: Record<string, string>;
  current: string;
  to: (tab: string) => Changes;
}) {
  return (
    <nav class="tabs" aria-label={props.label}>
      {Object.entries(props.tabs).map(([name, title]) => (
        <Link to={props.to(name)} current={name === props.current}>
          {title}
        </Link>
      ))}
    </nav>
  );
}
