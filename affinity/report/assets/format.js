// How numbers and names are written. Names come from strangers: they only ever reach the page through .text().

const count = d3.format(",.0f");
const decimal = d3.format(",.2f");
const tauText = (tau) => (Number(tau.toFixed(2)) === tau ? tau.toFixed(2) : String(tau));
const plural = (n, one, many = `${one}s`) => `${count(n)} ${n === 1 ? one : many}`;
const shorten = (name, most) => (name.length > most ? `${[...name].slice(0, most - 1).join("")}…` : name);

function percent(share) {
  if (share > 0 && share < 0.001) return "<0.1%";
  if (share > 0.995 && share < 1) return ">99%";
  return d3.format(share > 0 && share < 0.1 ? ".1%" : ".0%")(share);
}

function traffic(amount) {
  if (data.measure !== "bytes") return count(amount);
  return amount < 1000 ? `${amount} B` : d3.format(".3s")(amount).replace(/\D$/, " $&B");
}

const PALETTE = d3.range(20).map((n) => `var(--c${n})`);
const colourOf = (seed) => currentView().colours.get(seed);

function withTooltip(selection, lines) {
  const tooltip = d3.select("#tooltip");
  selection
    .on("pointerenter.tip pointermove.tip", (event, datum) => {
      tooltip.attr("hidden", null).selectAll("div").data(lines(datum)).join("div").text(String);
      const left = Math.min(event.clientX + 14, innerWidth - tooltip.node().offsetWidth - 8);
      tooltip.style("left", `${Math.max(0, left)}px`).style("top", `${event.clientY + 16}px`);
    })
    .on("pointerleave.tip click.tip", () => tooltip.attr("hidden", ""));
}

// Empties an element, and gives it an SVG as wide as itself, so that text keeps its size on any screen.
function freshPicture(holder, heightFor, description) {
  const width = Math.max(240, holder.node().clientWidth);
  const height = heightFor(width);
  const svg = holder.html("").append("svg").attr("viewBox", [0, 0, width, height]);
  return { svg: svg.attr("role", "img").attr("aria-label", description), width, height };
}

// Unlike scrollIntoView, this moves a box's content and leaves the page where it is.
function reveal(box, selector) {
  const [outer, inner] = [box, box.querySelector(selector)].map((element) => element?.getBoundingClientRect());
  if (inner && (inner.top < outer.top || inner.bottom > outer.bottom)) box.scrollTop += inner.top - outer.top - outer.height / 2;
}

function addChip(parent, seed, text, onClick) {
  const chip = parent.append("button").attr("class", "chip").on("click", onClick);
  chip.append("i").style("background", colourOf(seed));
  chip.append("span").text(text);
}
