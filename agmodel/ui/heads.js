// The small maps of a model's heads, and every button that chooses heads. Part of a view.

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

function createHeads(content, report, signal) {
  const all = (selector, within = content) => [...within.querySelectorAll(selector)];
  const names = (button) => button.dataset.heads.split(",").filter(Boolean);
  const adding = new Set(); // the runs whose "Choose several" is on
  let painted;

  function choose(button, add) {
    const heads = button.closest(".heads");
    let chosen = names(button);
    if (add && chosen.length) {
      const before = all(".head[aria-pressed=true]", heads).flatMap(names);
      const others = before.filter((name) => !chosen.includes(name));
      chosen = [...new Set(button.ariaPressed === "true" ? others : [...others, ...chosen])];
      if (!chosen.length) return;
    }
    // At once, so that the next click builds on this one whether or not the server has answered.
    for (const each of chosen.length ? all("[data-heads][aria-pressed]", heads) : [])
      each.ariaPressed = names(each).every((name) => chosen.includes(name));
    report([heads.dataset.run, chosen.sort().join(",")]);
    if (!add && button.closest(".ranking"))
      dispatchEvent(new CustomEvent("head-ranked", { detail: heads.dataset.run }));
  }

  // A ranking is another view, further down the page than the map that it changes.
  addEventListener("head-ranked", ({ detail: run }) => {
    const heads = all(".with-heads > .heads").find((each) => each.dataset.run === run);
    heads?.closest("section").scrollIntoView({ behavior: "smooth" });
  }, { signal });

  function showAdding() {
    for (const button of all(".several"))
      button.ariaPressed = adding.has(button.closest(".heads").dataset.run);
  }

  content.addEventListener("click", (event) => {
    const button = event.target.closest(".heads button");
    if (!button) return;
    const { run } = button.closest(".heads").dataset;
    if (!button.matches(".several"))
      return choose(button, adding.has(run) || event.shiftKey || event.ctrlKey || event.metaKey);
    if (!adding.delete(run)) adding.add(run);
    showAdding();
  });

  // A group of buttons is one stop for the Tab key, and the arrows move within it.
  content.addEventListener("keydown", (event) => {
    const group = event.target.closest("[data-across]");
    if (!group || !ARROWS[event.key] || event.altKey || event.metaKey) return;
    const [right, down] = ARROWS[event.key], buttons = [...group.children];
    buttons[buttons.indexOf(event.target) + right + down * group.dataset.across]?.focus();
    event.preventDefault();
  });
  const makeTabStop = (button) => {
    for (const each of button.parentElement.children) each.tabIndex = each === button ? 0 : -1;
  };
  content.addEventListener("focusin", ({ target }) => {
    if (target.matches("[data-across] > button")) makeTabStop(target);
  });

  return {
    // Around a redrawing, so that the focus and the lists stay where they were.
    keep(redraw) {
      const focused = all(".heads button").indexOf(content.getRootNode().activeElement);
      const scrolled = all(".heads .scroll").map((list) => [list.textContent, list.scrollTop]);
      redraw();
      painted = undefined;
      all(".heads .scroll").forEach((list, index) => {
        if (scrolled[index]?.[0] === list.textContent) list.scrollTop = scrolled[index][1];
      });
      for (const group of all("[data-across]")) makeTabStop(group.firstElementChild);
      all(".heads button")[focused]?.focus({ preventScroll: true });
      showAdding();
    },
    // The rows up to this step.
    paint(step) {
      if (step === painted) return;
      painted = step;
      for (const grid of all(".head-grid")) {
        const rows = grid.dataset.ends.split(" ").filter((end) => end <= step).length;
        const color = getComputedStyle(grid).getPropertyValue("--color");
        for (const canvas of all("canvas", grid)) paintMap(canvas, rows, color);
      }
    },
  };
}

function paintMap(canvas, rows, color) {
  const { width, height } = canvas, context = canvas.getContext("2d");
  const weights = atob(canvas.dataset.weights), image = context.createImageData(width, height);
  const rgb = color.match(/\w\w/g).map((digits) => parseInt(digits, 16));
  for (let cell = 0; cell < rows * width; cell++)
    image.data.set([...rgb, weights.charCodeAt(cell)], 4 * cell);
  context.putImageData(image, 0, 0);
}
