// Make tables, figures and the contents usable on a narrow screen. It needs arrive.js.

// A table that is too wide is set tighter. Failing that, each row is a block, with its headings.
function stackWhenWide(table) {
  const headings = table.querySelectorAll("thead tr:first-child th");
  for (const cell of table.querySelectorAll("tbody tr > *")) {
    const label = document.createElement("div");
    label.className = "column-heading";
    label.innerHTML = headings[cell.cellIndex]?.innerHTML ?? "";
    cell.prepend(label);
  }
  const frame = table.parentElement;
  let width;
  function fit() {
    if (frame.clientWidth === width) return;
    width = frame.clientWidth;
    table.classList.remove("tight", "stacked");
    if (table.offsetWidth > width + 1) table.classList.add("tight");
    if (table.offsetWidth > width + 1) table.classList.replace("tight", "stacked");
  }
  fit();
  // An observer may not itself resize what it observes.
  new ResizeObserver(() => requestAnimationFrame(fit)).observe(frame);
}

// The picture at its full size, over the page, where it can be dragged about.
function enlarge(picture) {
  const dialog = document.createElement("dialog");
  dialog.className = "enlarged";
  dialog.innerHTML = `<form method="dialog">Drag to see the rest. <button>Close</button></form>
    <div tabindex="0"><img></div>`;
  Object.assign(dialog.querySelector("img"), { src: picture.src, alt: picture.alt });
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
}

function offerToEnlarge(picture) {
  const button = document.createElement("button");
  button.className = "enlarge";
  button.textContent = "Enlarge the figure";
  button.addEventListener("click", () => enlarge(picture));
  // The button shows only on a screen that shrinks the picture.
  picture.addEventListener("click", () => button.offsetParent && enlarge(picture));
  picture.after(button);
}

function closeDrawers() {
  document.querySelectorAll("input.sidebar-toggle").forEach((drawer) => (drawer.checked = false));
}

addEventListener("DOMContentLoaded", () => {
  document.querySelectorAll("article img").forEach(offerToEnlarge);
  document
    .querySelectorAll(".bd-sidebar-primary a, .bd-sidebar-secondary a")
    .forEach((link) => link.addEventListener("click", closeDrawers));
});
settled.then(() => document.querySelectorAll("article table").forEach(stackWhenWide));
