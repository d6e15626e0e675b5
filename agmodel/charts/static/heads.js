// The small maps of a model's heads, and every button that chooses heads.

const DARKER = 0.7; // the power at which the small maps hold their weights, as in head_grid.py

function createHeads(content, host, signal) {
  const names = (button) => button.dataset.heads.split(",").filter(Boolean);
  const adding = new Set(); // the runs whose "Choose several" is on

  function choose(button, add) {
    const heads = button.closest(".heads");
    let chosen = names(button);
    if (add && chosen.length) {
      const before = all(".head[aria-pressed=true]", heads).flatMap(names);
      const others = before.filter((name) => !chosen.includes(name));
      chosen = [...new Set(button.ariaPressed === "true" ? others : [...others, ...chosen])];
      if (!chosen.length) return;
    }
    // At once, so that the next click builds on this one whether or not a server has answered.
    for (const each of all("[data-heads][aria-pressed]", heads))
      each.ariaPressed = names(each).every((name) => chosen.includes(name));
    host.heads(heads, chosen.sort());
    if (!add && button.closest(".ranking, .carriers")) dispatchEvent(new Event("head-ranked"));
  }

  // A ranking is another view. On a phone it lies under the map that it changes, and not beside it.
  addEventListener("head-ranked", () => {
    if (content.getBoundingClientRect().bottom > innerHeight / 2) return;
    content.querySelector("section:has(.map)")?.scrollIntoView({ behavior: "smooth", block: "center" });
  }, { signal });

  function showAdding() {
    for (const button of all(".several", content))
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
    prepare() {
      for (const group of all("[data-across]", content)) makeTabStop(group.firstElementChild);
      showAdding();
    },
    // The rows up to this step.
    paint(step) {
      for (const grid of all(".head-grid", content)) {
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
