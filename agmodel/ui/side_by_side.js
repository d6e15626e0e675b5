// Hosts a view on a page: reports its clicks, and keeps its player's frame in the URL.

const URL_MS = 100; // browsers refuse to change the URL as often as a dragged slider moves

export default function ({ data, parentElement: root, setTriggerValue }) {
  const host = (root.hosting ??= createHost(root));
  host.report = setTriggerValue;
  host.draw(data);
  return host.remove;
}

function createHost(root) {
  const markStyle = document.head.appendChild(document.createElement("style"));
  const listening = new AbortController(), { signal } = listening;
  let player, writing, unreported; // a frame that the server has not been told of

  function frameInUrl() {
    const asked = parseInt(new URLSearchParams(location.search).get(player.choice) ?? "");
    const wanted = Number.isNaN(asked) ? player.start : asked;
    return Math.max(player.values.findLastIndex((value) => value <= wanted), 0);
  }

  function writeUrl() {
    writing = clearTimeout(writing);
    const url = new URL(location);
    url.searchParams.set(player.choice, player.values[unreported]);
    history.replaceState(history.state, "", url);
  }

  // The chart holds an unseen line for each frame.
  function mark(frame) {
    markStyle.textContent = player.chart
      && `[class*=st-key-${player.chart}] .shapelayer path[data-index="${frame}"] {opacity: 1 !important}`;
    return frame;
  }

  function forget() {
    writing = unreported = clearTimeout(writing);
  }

  const host = {
    page: root.host.closest("[data-testid=stMainBlockContainer]"), // its parts may move the maps
    cell: (cell) => host.report("cell", cell),
    heads: (element, names) => host.report("heads", [element.dataset.run, names.join(",")]),
    frame(frame) {
      clearTimeout(writing);
      unreported = mark(frame);
      writing = setTimeout(writeUrl, URL_MS);
    },
    draw(data) {
      player = data.player;
      if (!player) forget();
      if (unreported !== undefined) host.frame(Math.min(unreported, player.values.length - 1));
      view.draw(data, player && mark(unreported ?? frameInUrl()));
    },
    remove() {
      view.remove();
      forget();
      listening.abort();
      markStyle.remove();
      delete root.hosting;
    },
  };
  const view = createView(root, host);

  // The server needs the frame only once the visitor turns to something else.
  function turnAway(event) {
    if (event.composedPath().includes(view.bar)) return;
    view.pause();
    if (writing) writeUrl();
    if (unreported !== undefined) window.reportChoice(player.choice, player.values[unreported]);
    forget();
  }

  root.addEventListener("click", ({ target }) => {
    if (target.dataset.action) host.report("action", [target.dataset.action]);
  }, { signal });
  for (const kind of ["pointerdown", "focusin"]) addEventListener(kind, turnAway, { capture: true, signal });
  addEventListener("popstate", () => {
    view.pause();
    forget();
    if (player) view.show(mark(frameInUrl()));
  }, { signal });
  return host;
}
