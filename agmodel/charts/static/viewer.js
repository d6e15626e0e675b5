// Shows a view's HTML, follows the pointer and the keys over its maps, and plays its frames.
// An element with data-from, and perhaps data-to, shows only while the player is at those values.
// The host may listen for: frame(value), cell([panel, step, position]), heads(element, names).

const FRAME_MS = 900;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

function createView(root, host) {
  const [bar, content, slider, label, play] = ["form", "main", "input", "output", "[name=play]"]
    .map((selector) => root.querySelector(selector));
  const listening = new AbortController();
  const heads = createHeads(content, host, listening.signal);
  let html, player, share, framed = [], timer, cursor = [0, 0];

  function show(frame) {
    slider.value = frame;
    const value = player.values[slider.value];
    slider.ariaValueText = label.value = `${player.label} ${value.toLocaleString("en")}`;
    for (const { element, from, to } of framed)
      element.classList.toggle("off", value < from || value > to);
    heads.paint(value);
  }

  function move(frame) {
    show(frame);
    all(".window", content).forEach(scrollToFocus);
    host.frame?.(slider.valueAsNumber);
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
    }, clamp(120, 15000 / slider.max, FRAME_MS));
  }

  slider.oninput = () => { pause(); move(slider.valueAsNumber); };
  bar.elements.back.onclick = () => { pause(); move(slider.valueAsNumber - 1); };
  bar.elements.next.onclick = () => { pause(); move(slider.valueAsNumber + 1); };
  play.onclick = () => (timer ? pause() : start());

  // Marks a cell and its two tokens, and returns its step and position.
  function point(svg, column, row) {
    const [positions, steps] = [svg.dataset.positions.split(" "), svg.dataset.steps.split(" ")];
    [column, row] = cursor = [clamp(0, column, positions.length - 1), clamp(0, row, steps.length - 1)];
    unpoint();
    const labels = [[".columns", column], [".rows", row]];
    for (const [side, place] of labels)
      svg.parentElement.querySelector(side)?.children[place].classList.add("pointed");
    const mark = svg.querySelector(".cursor");
    mark.classList.add("pointed");
    mark.setAttribute("x", `${100 * column / positions.length}%`);
    mark.setAttribute("y", `${100 * row / steps.length}%`);
    return [+steps[row], +positions[column]];
  }
  const unpoint = () => all(".pointed", content).forEach((each) => each.classList.remove("pointed"));

  function pointAt({ target, clientX, clientY }) {
    const svg = target.closest("svg");
    if (!svg) return unpoint();
    const box = svg.getBoundingClientRect(), at = (share, list) => Math.floor(share * list.split(" ").length);
    const { positions, steps } = svg.dataset;
    return point(svg, at((clientX - box.x) / box.width, positions), at((clientY - box.y) / box.height, steps));
  }

  function click(svg, cell) {
    if (!cell || !content.matches(".clickable")) return;
    host.cell([all("section", content).indexOf(svg.closest("section")), ...cell]);
  }

  content.onpointermove = pointAt;
  content.onpointerleave = unpoint;
  content.onclick = (event) => click(event.target, pointAt(event));
  content.onkeydown = (event) => {
    const svg = event.target.closest("svg"), [right, down] = ARROWS[event.key] ?? [0, 0];
    if (!svg || event.altKey || event.metaKey || !(right || down || event.key === "Enter")) return;
    event.preventDefault();
    const cell = point(svg, cursor[0] + right, cursor[1] + down);
    svg.ariaLabel = `Step ${cell[0]}, position ${cell[1]}`;
    svg.querySelector(".cursor").scrollIntoView({ block: "nearest", inline: "nearest" });
    if (event.key === "Enter") click(svg, cell);
  };

  const refit = () => requestAnimationFrame(() => fit(content, share));
  const resizing = new ResizeObserver(refit);
  resizing.observe(host.page ?? content);
  addEventListener("resize", refit, { signal: listening.signal });
  document.fonts.ready.then(refit);

  return {
    bar,
    show,
    pause,
    // The focus and every list stay where they were, and so does a map while it has the same input.
    draw(data, frame) {
      ({ player, share } = data);
      const boxes = () => all(".window, .heads .scroll", content), stops = () => all("button, svg", content);
      const name = (box) => (box.querySelector(".columns") ?? box).textContent;
      const scrolled = boxes().map((box) => [name(box), box.scrollLeft, box.scrollTop]);
      const focused = stops().indexOf(content.getRootNode().activeElement);
      if (html !== data.html) content.innerHTML = html = data.html;
      content.classList.toggle("clickable", Boolean(data.clickable));
      for (const svg of all(".clickable .map svg", root)) svg.tabIndex = 0;
      framed = all("[data-from]", content).map((element) => (
        { element, from: +element.dataset.from, to: +(element.dataset.to ?? Infinity) }));
      heads.prepare();
      bar.hidden = !player;
      if (player) {
        slider.max = player.values.length - 1;
        slider.ariaLabel = player.label;
        show(frame);
      } else heads.paint(Infinity);
      fit(content, share);
      boxes().forEach((box, index) => {
        const [was, ...place] = scrolled[index] ?? [];
        if (was === name(box)) box.scrollTo(...place);
        else scrollToFocus(box);
      });
      stops()[focused]?.focus({ preventScroll: true });
    },
    remove() {
      pause();
      listening.abort();
      resizing.disconnect();
    },
  };
}

// To the first mistake or the current step.
function scrollToFocus(box) {
  const focus = all(".focus", box).findLast((mark) => !mark.closest(".off"));
  if (!focus) return;
  const [outer, inner] = [box, focus].map((element) => element.getBoundingClientRect());
  box.scrollBy(inner.x - outer.x - outer.width * 0.6, inner.y - outer.y - outer.height * 0.6);
}
