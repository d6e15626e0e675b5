// Draws a view's HTML, reports clicks on cells, and plays frames without the server.
// An element with data-from, and perhaps data-to, shows only while the player is at those values.

const FRAME_MS = 900;
const URL_MS = 100; // browsers refuse to change the URL as often as a dragged slider moves

export default function ({ data, parentElement: root, setTriggerValue }) {
  const view = (root.view ??= createView(root));
  view.click = (cell) => setTriggerValue("cell", cell);
  view.choose = (heads) => setTriggerValue("heads", heads);
  view.draw(data);
  return view.remove;
}

function createView(root) {
  const [bar, content, slider, label, play] = ["form", "main", "input", "output", "[name=play]"]
    .map((selector) => root.querySelector(selector));
  const markStyle = document.head.appendChild(document.createElement("style"));
  const listening = new AbortController();
  let html, player, framed = [], timer, writing, unreported = false;
  const heads = createHeads(content, (choice) => view.choose(choice), listening.signal);

  function show(frame) {
    slider.value = frame;
    frame = slider.valueAsNumber;
    const value = player.values[frame];
    slider.ariaValueText = label.value = `${player.label} ${value.toLocaleString("en")}`;
    for (const { element, from, to } of framed)
      element.classList.toggle("off", value < from || value > to);
    heads.paint(value);
    // The chart holds an unseen line for each frame.
    markStyle.textContent = player.chart
      && `[class*=st-key-${player.chart}] .shapelayer path[data-index="${frame}"] {opacity: 1 !important}`;
    scrollToFocus(content);
  }

  function showFrameInUrl() {
    const asked = parseInt(new URLSearchParams(location.search).get(player.choice) ?? "");
    const wanted = Number.isNaN(asked) ? player.start : asked;
    show(Math.max(player.values.findLastIndex((value) => value <= wanted), 0));
  }

  function move(frame) {
    show(frame);
    unreported = true;
    clearTimeout(writing);
    writing = setTimeout(writeUrl, URL_MS);
  }

  function writeUrl() {
    writing = clearTimeout(writing);
    const url = new URL(location);
    url.searchParams.set(player.choice, player.values[slider.value]);
    history.replaceState(history.state, "", url);
  }

  function pause() {
    timer = clearInterval(timer);
    play.textContent = "Play";
  }

  function start() {
    if (slider.value === slider.max) move(0);
    play.textContent = "Pause";
    timer = setInterval(() => {
      move(slider.valueAsNumber + 1);
      if (slider.value === slider.max) pause();
    }, Math.max(Math.min(FRAME_MS, 15000 / slider.max), 120));
  }

  // The server needs the frame only once the visitor turns to something else.
  function turnAway(event) {
    if (event.composedPath().includes(bar)) return;
    pause();
    if (writing) writeUrl();
    if (unreported) window.reportChoice(player.choice, player.values[slider.value]);
    unreported = false;
  }

  slider.oninput = () => { pause(); move(slider.valueAsNumber); };
  bar.elements.back.onclick = () => { pause(); move(slider.valueAsNumber - 1); };
  bar.elements.next.onclick = () => { pause(); move(slider.valueAsNumber + 1); };
  play.onclick = () => (timer ? pause() : start());
  content.onclick = (event) => {
    const map = event.target.closest(".clickable svg");
    if (map) view.click([panelOf(map), ...cellAt(map, event)]);
  };
  for (const kind of ["pointerdown", "focusin"])
    addEventListener(kind, turnAway, { capture: true, signal: listening.signal });
  addEventListener("popstate", () => {
    pause();
    writing = clearTimeout(writing);
    unreported = false;
    if (player) showFrameInUrl();
  }, { signal: listening.signal });

  const view = {
    draw(data) {
      player = data.player;
      bar.hidden = !player;
      content.classList.toggle("clickable", data.clickable);
      if (html !== data.html) heads.keep(() => (content.innerHTML = html = data.html));
      framed = [...content.querySelectorAll("[data-from]")].map((element) => (
        { element, from: +element.dataset.from, to: +(element.dataset.to ?? Infinity) }));
      unreported &&= Boolean(player);
      if (!player) {
        heads.paint(Infinity);
        return scrollToFocus(content);
      }
      slider.max = player.values.length - 1;
      slider.ariaLabel = player.label;
      if (unreported) move(slider.valueAsNumber);
      else showFrameInUrl();
    },
    remove() {
      pause();
      clearTimeout(writing);
      listening.abort();
      markStyle.remove();
      delete root.view;
    },
  };
  return view;
}

function panelOf(map) {
  const section = map.closest("section");
  return [...section.parentElement.children].indexOf(section);
}

function cellAt(map, { clientX, clientY }) {
  const box = map.getBoundingClientRect();
  const at = (share, numbers) =>
    +numbers[Math.min(Math.max(Math.floor(share * numbers.length), 0), numbers.length - 1)];
  return [
    at((clientY - box.top) / box.height, map.dataset.steps.split(" ")),
    at((clientX - box.left) / box.width, map.dataset.positions.split(" ")),
  ];
}

function scrollToFocus(content) {
  for (const window of content.querySelectorAll(".large")) {
    const focus = [...window.querySelectorAll(".focus")].findLast((mark) => !mark.closest(".off"));
    if (!focus) continue;
    const [outer, inner] = [window, focus].map((element) => element.getBoundingClientRect());
    window.scrollBy(inner.x - outer.x - outer.width * 0.6, inner.y - outer.y - outer.height * 0.6);
  }
}
