// Collects matching points from the two pictures. A point is [x, y] in its frame's own pixels,
// where (0, 0) is the centre of the top left one, at whatever size the picture is shown.
"use strict";

const FEWEST = 4;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const [save, undo, statusLine] = ["save", "undo", "status"].map(id => document.getElementById(id));

// The nth mark of one side goes with the nth of the other.
const sides = [...document.querySelectorAll("section")].map(section => ({
  section,
  picture: section.querySelector(".picture"),
  size: [Number(section.dataset.width), Number(section.dataset.height)],
  marks: [],
}));
let isSaved = true;

const pairCount = () => Math.min(...sides.map(side => side.marks.length));
const waitingSide = () => sides.find(side => side.marks.length > pairCount());

function moveTo(side, mark, clientX, clientY) {
  const box = side.picture.getBoundingClientRect();
  const shares = [(clientX - box.left) / box.width, (clientY - box.top) / box.height];
  mark.shares = shares.map(share => Math.min(Math.max(share, 0), 1));
  [mark.element.style.left, mark.element.style.top] = mark.shares.map(x => `${100 * x}%`);
  isSaved = false;
}

function remove(index) {
  for (const side of sides) side.marks.splice(index, 1)[0]?.element.remove();
  isSaved = false;
  update();
}

function addMark(side) {
  const element = side.picture.appendChild(document.createElement("button"));
  const mark = { element };
  side.marks.push(mark);
  element.className = "mark";
  element.onclick = event => event.stopPropagation();
  element.onpointerdown = event => element.setPointerCapture(event.pointerId);
  element.onpointermove = event => {
    if (element.hasPointerCapture(event.pointerId)) moveTo(side, mark, event.clientX, event.clientY);
  };
  element.onkeydown = event => {
    if (event.key in ARROWS) {
      const box = side.picture.getBoundingClientRect();
      const [right, down] = ARROWS[event.key];
      const [x, y] = mark.shares;
      moveTo(side, mark, box.left + x * box.width + right, box.top + y * box.height + down);
      event.preventDefault();
    } else if (event.key === "Delete" || event.key === "Backspace") {
      remove(side.marks.indexOf(mark));
    }
  };
  return mark;
}

function update() {
  const count = pairCount();
  const waiting = waitingSide();
  for (const side of sides) {
    side.section.classList.toggle("next", side !== waiting);
    side.marks.forEach(({ element }, index) => {
      element.dataset.number = index + 1;
      element.ariaLabel = `Point ${index + 1}`;
    });
  }
  save.disabled = count < FEWEST;
  undo.disabled = !count && !waiting;
  statusLine.textContent = waiting
    ? `Now click point ${count + 1} in the other picture.`
    : `Pairs: ${count}.` + (count < FEWEST ? ` Mark at least ${FEWEST - count} more.` : "");
}

for (const side of sides) {
  side.picture.style.setProperty("--aspect", side.size[0] / side.size[1]);
  side.picture.onclick = event => {
    // A second click in the same picture corrects the first.
    const mark = side === waitingSide() ? side.marks.at(-1) : addMark(side);
    moveTo(side, mark, event.clientX, event.clientY);
    mark.element.focus({ preventScroll: true });
    update();
  };
  side.section.querySelector("input").oninput = event => {
    const view = side.picture.parentNode;
    const across = (view.scrollLeft + view.clientWidth / 2) / view.scrollWidth;
    const down = (view.scrollTop + view.clientHeight / 2) / view.scrollHeight;
    side.picture.style.setProperty("--zoom", event.target.value);
    view.scrollLeft = across * view.scrollWidth - view.clientWidth / 2;
    view.scrollTop = down * view.scrollHeight - view.clientHeight / 2;
  };
}

undo.onclick = () => remove(waitingSide() ? pairCount() : pairCount() - 1);

save.onclick = () => {
  const point = (side, index) =>
    side.marks[index].shares.map((share, axis) => (share * side.size[axis] - 0.5).toFixed(2));
  const rows = Array.from({ length: pairCount() }, (_, n) => sides.flatMap(side => point(side, n)));
  const link = document.createElement("a");
  const text = [save.dataset.columns, ...rows].join("\n") + "\n";
  link.href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
  link.download = "points.csv";
  link.click();
  isSaved = true;
};

addEventListener("beforeunload", event => {
  if (!isSaved && pairCount()) event.preventDefault();
});

update();
