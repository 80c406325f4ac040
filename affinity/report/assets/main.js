// What is on show, and the controls that change it. Every view was computed in Python; this only picks one.

let data;
const state = { method: null, stop: 0, seed: null, site: null };
const currentMethod = () => data.methods[state.method];
const currentView = () => currentMethod().views[state.stop];

async function unpack(text) {
  const packed = new Blob([Uint8Array.from(atob(text), (char) => char.charCodeAt(0))]);
  return new Response(packed.stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

function indexView(view) {
  view.homes = new Map();
  view.communities.forEach((community, position) => {
    community.rank = position + 1;
    community.nested.forEach((part) => (part.parent = community));
    community.members.forEach((site) => view.homes.set(site, [...(view.homes.get(site) ?? []), community]));
  });
  // The result's own seeds keep their colours while the slider moves, and others take those that are free.
  const own = data.methods[data.method].views[data.methods[data.method].chosen].colours ?? new Map();
  const seeds = view.communities.map((community) => community.seed);
  const free = PALETTE.filter((colour) => !seeds.some((seed) => own.get(seed) === colour));
  const spare = d3.scaleOrdinal(free.length ? free : PALETTE);
  view.colours = new Map(seeds.map((seed) => [seed, own.get(seed) ?? spare(seed)]));
}

function showView(method, stop = data.methods[method].chosen) {
  Object.assign(state, { method, stop });
  const view = currentView();
  if (!view.homes) indexView(view);
  const isResult = method === data.method && stop === currentMethod().chosen;
  d3.selectAll("#methods button").attr("aria-pressed", function () { return this.value === method; });
  d3.select("#slider").attr("max", currentMethod().views.length - 1).attr("aria-valuetext", view.tau).property("value", stop);
  d3.select("#tau").text(tauText(view.tau));
  d3.select("#reset").attr("hidden", isResult ? "" : null);
  d3.select("#status").text(
    `${isResult ? "This result" : "A what-if"}: ${plural(view.communities.length, "community", "communities")} ` +
      `of ${plural(view.covered, "site")}, ${count(view.overlapping)} in more than one, from ${plural(view.edges, "edge")}.`,
  );
  drawMap(view);
  drawList(view);
  drawCharts(currentMethod(), view);
  drawChoice();
}

function drawChoice() {
  const view = currentView();
  const community = view.communities.find((listed) => listed.seed === state.seed) ?? view.communities[0];
  drawCommunity(community, view);
  drawSite(state.site, view);
  markOnMap(community?.seed, state.site);
  reveal(d3.select("#list").node(), "[aria-pressed=true]");
  reveal(d3.select("#members").node(), ".found");
}

function showCommunity(seed) {
  state.seed = seed;
  drawChoice();
  d3.select("#community").node().scrollIntoView({ block: "nearest" });
}

function showSite(site) {
  const homes = currentView().homes.get(site) ?? [];
  const home = homes.find((listed) => listed.seed === site) ?? homes.find((listed) => listed.seed === state.seed) ?? homes[0];
  Object.assign(state, { site, seed: home?.seed ?? state.seed });
  drawChoice();
  if (site !== null) d3.select("#site").node().scrollIntoView({ block: "nearest" });
}

// Links in the written parts of the page speak of the result itself, wherever the slider stands.
function inResult(show, key) {
  return function () {
    showView(data.method);
    show(Number(this.dataset[key]));
  };
}

unpack(d3.select("#data").text()).then((unpacked) => {
  data = unpacked;
  showView(data.method);
  setUpSearch();
  d3.selectAll("#methods button").on("click", (event) => showView(event.currentTarget.value));
  d3.select("#slider").on("input", (event) => showView(state.method, Number(event.target.value)));
  d3.select("#reset").on("click", () => showView(data.method));
  d3.selectAll("[data-seed]").on("click", inResult(showCommunity, "seed"));
  d3.selectAll("[data-site]").on("click", inResult(showSite, "site"));
  let width = innerWidth;
  addEventListener("resize", () => {
    if (width !== innerWidth) showView(state.method, state.stop);
    width = innerWidth;
  });
  document.body.classList.add("ready");
});
