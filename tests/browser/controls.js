// Returns the names of the controls that can be used now, and writes each into data-control.
() => {
  const widget = (name, part = "") => `[data-testid=st${name}] ${part}`;
  const KINDS = {
    menu: widget("PopoverButton"),
    fold: widget("Expander", "summary"),
    tab: `[role=tab], ${widget("ButtonGroup", "[role=radio]")}, ${widget("Radio", "label:has(input)")}`,
    switch: widget("Checkbox", "label:has(input)"),
    select: widget("Selectbox", "input"),
    multiselect: widget("MultiSelect", "input"),
    text: `${widget("TextInput", "input")}, textarea`,
    number: widget("NumberInput", "input"),
    upload: widget("FileUploaderDropzone"),
    download: widget("DownloadButton", "button"),
    button: `${widget("Button", "button")}, ${widget("FormSubmitButton", "button")}`,
  };
  const names = new Set();

  function add(element, kind, label) {
    const isHidden = !element.checkVisibility() || element.closest("[inert]");
    if (isHidden || element.matches(":disabled, :has(input:disabled)")) return;
    const words = label.replace(/["\\]/g, "").replace(/\s+/g, " ").trim();
    names.add((element.dataset.control = `${kind}: ${words}`));
  }

  // Icons are written as text, and what follows a comma or a bracket changes with use.
  function labelOf(element) {
    const label = element.ariaLabel ?? (element.querySelector("p") ?? element).textContent;
    if (/^(Download|[A-Z]+)$/.test(label)) return `${label} of ${keyOf(element)}`;
    return label.split(/, | \(/)[0];
  }

  // Downloads have the same few labels. The number in a key only counts the panels.
  function keyOf(element) {
    const classes = element.closest("[class*=st-key-]")?.className ?? "";
    return classes.match(/st-key-(\S+)/)?.[1].replace(/-\d+/g, "");
  }

  for (const [kind, selector] of Object.entries(KINDS))
    for (const element of document.querySelectorAll(selector)) add(element, kind, labelOf(element));

  // A widget of a kind that is not listed above is named, so that the test fails on it.
  for (const label of document.querySelectorAll(widget("WidgetLabel"))) {
    const container = label.closest(widget("ElementContainer"));
    if (!container.querySelector(Object.values(KINDS).join())) add(container, "unknown", label.textContent);
  }

  // Our own components have many buttons of one sort, such as one for each head.
  for (const { shadowRoot } of document.querySelectorAll(widget("ElementContainer", "*"))) {
    for (const button of shadowRoot?.querySelectorAll("button") ?? []) {
      const sort = button.name || button.dataset.action?.split(" ")[0] || button.className;
      add(button, "button", `${sort} in ${button.parentElement.className || button.parentElement.localName}`);
    }
    for (const slider of shadowRoot?.querySelectorAll("[type=range]") ?? []) add(slider, "slider", slider.ariaLabel ?? "");
    for (const map of shadowRoot?.querySelectorAll(".clickable .map svg") ?? []) add(map, "button", "cell of a map");
  }
  return [...names];
}
