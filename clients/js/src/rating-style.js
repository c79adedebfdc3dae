// The thumbs take the page's text colour. What has its own background follows the page's
// `color-scheme`, which it inherits, or else `theme`.

export const styles = new CSSStyleSheet();

styles.replaceSync(`
  :host {
    display: inline-flex;
    flex-wrap: wrap;
    align-items: center;
    column-gap: 0.5em;
    max-width: 100%;
    font-size: 0.875rem;
    --surface: light-dark(#ffffff, #23262d);
    --text: light-dark(#1c1f24, #e8eaed);
    --muted: light-dark(#5c6470, #a3abb8);
    --line: light-dark(#c9ced6, #4a505b);
    --accent: var(--afterword-accent, light-dark(#3451c6, #9db1ff));
    --danger: light-dark(#b3261e, #ff9d94);
  }
  :host([hidden]), [hidden] { display: none !important; }
  :host([theme="light"]) { color-scheme: light; }
  :host([theme="dark"]) { color-scheme: dark; }
  button, textarea { font: inherit; color: inherit; }
  button { cursor: pointer; }
  :focus-visible { outline: 2px solid var(--accent); outline-offset: 1px; }

  .thumbs { display: inline-flex; gap: 2px; }
  .thumb {
    display: grid;
    place-items: center;
    width: 2.2em;
    height: 2.2em;
    padding: 0;
    border: 0;
    border-radius: 0.45em;
    background: none;
    opacity: 0.65;
    user-select: none;
    -webkit-user-select: none;
    -webkit-touch-callout: none;
    touch-action: manipulation;
  }
  .thumb:hover { opacity: 1; background: color-mix(in srgb, currentColor 12%, transparent); }
  .thumb svg { width: 1.3em; fill: none; stroke: currentColor; stroke-width: 1.7; stroke-linejoin: round; }
  .thumb[aria-pressed="true"] { opacity: 1; }
  .thumb[aria-pressed="true"] svg { fill: currentColor; }
  .thumb.positive[aria-pressed="true"] { color: var(--afterword-positive, #1f9460); }
  .thumb.negative[aria-pressed="true"] { color: var(--afterword-negative, #e0513f); }
  .link, dialog .link { padding: 0.3em 0; border: 0; background: none; text-decoration: underline; text-underline-offset: 0.2em; }
  .edit, .expand { opacity: 0.75; text-decoration-color: color-mix(in srgb, currentColor 40%, transparent); }
  .edit:hover { opacity: 1; }
  .summary { flex: 1 0 100%; box-sizing: border-box; overflow-wrap: anywhere; white-space: pre-line; }
  .summary.clipped { max-height: 7em; overflow: hidden; mask-image: linear-gradient(#000 65%, transparent); }
  .expand { margin-inline-start: 1.15em; }
  .summary:not(:empty) { margin: 0.1em 0 0.3em; padding: 0.35em 0.7em; border-radius: 0.45em; background: color-mix(in srgb, currentColor 6%, transparent); }
  .erased { display: inline-flex; flex-wrap: wrap; align-items: center; column-gap: 0.5em; }
  .toast:not(:empty), .failure:not(:empty) { padding: 0.15em 0.8em; border-radius: 1em; overflow-wrap: anywhere; }
  .toast:not(:empty) { background: var(--text); color: var(--surface); }
  .failure:not(:empty) { background: var(--surface); color: var(--danger); border: 1px solid; }

  dialog {
    box-sizing: border-box;
    width: min(36em, calc(100vw - 2em));
    padding: 1.4em;
    border: 1px solid var(--line);
    border-radius: 0.9em;
    background: var(--surface);
    color: var(--text);
    box-shadow: 0 1em 3em #0004;
    line-height: 1.5;
    white-space: normal;
    text-align: start;
  }
  dialog::backdrop { background: #0006; }
  h2 { margin: 0; font-size: 1.15em; }
  .caption { display: block; margin-block: 1em 0.4em; color: var(--muted); }
  .categories { display: flex; flex-wrap: wrap; gap: 0.4em; margin-bottom: 0.8em; }
  dialog button { padding: 0.35em 0.9em; border: 1px solid var(--line); border-radius: 0.5em; background: none; }
  .categories button { border-radius: 1.2em; }
  .categories [aria-pressed="true"], dialog .save { border-color: var(--accent); background: var(--accent); color: var(--surface); }
  dialog button:disabled { opacity: 0.45; cursor: default; }
  .resumed { display: flex; flex-wrap: wrap; align-items: center; column-gap: 0.5em; }
  .resumed, .progress { margin: 0.4em 0 0; color: var(--muted); }
  textarea { display: block; box-sizing: border-box; width: 100%; padding: 0.6em; border: 1px solid var(--line); border-radius: 0.5em; background: none; resize: vertical; }
  .count { text-align: end; color: var(--muted); font-variant-numeric: tabular-nums; }
  .count.over, .problem, dialog .withdraw { color: var(--danger); }
  .problem { max-height: 8em; margin: 0.4em 0; overflow: auto; overflow-wrap: anywhere; white-space: pre-line; }
  .actions { display: flex; flex-wrap: wrap; justify-content: end; gap: 0.5em; margin-top: 0.8em; }
  .withdraw { margin-inline-end: auto; }
  @media (forced-colors: active) { .categories [aria-pressed="true"] { outline: 2px solid; } }
`);
