// The overview (the paper's Fig. 4): every community around its seed, and shared sites between their seeds.

const MAP_COMMUNITIES = 40;
const MAP_MEMBERS = 250;
const MAP_SITES = 700;

function mapNodes(communities) {
  const drawn = new Set();
  for (let place = 0; place < MAP_MEMBERS && drawn.size < MAP_SITES; place++) {
    communities.filter((community) => place < community.members.length).forEach((community) => drawn.add(community.members[place]));
  }
  const radius = d3.scaleSqrt([0, d3.max(drawn, (site) => data.users[site])], [2.2, 8]);
  const nodes = new Map([...drawn].map((site) => [site, { site, r: radius(data.users[site]), homes: [] }]));
  const clusters = communities.map((community) => {
    const members = community.members.filter((site) => drawn.has(site)).map((site) => nodes.get(site));
    const cluster = { community, members, seed: members[0] };
    Object.assign(cluster.seed, { leads: cluster, r: 11 });
    members.forEach((node) => node.homes.push(cluster));
    return cluster;
  });
  return { nodes: [...nodes.values()], clusters };
}

// First the communities as discs, so that those which overlap end up side by side; then the sites in them.
function layOutMap(nodes, clusters, aspect) {
  const overlaps = [];
  for (const [position, source] of clusters.entries()) {
    source.r = 42 + 1.25 * Math.sqrt(d3.sum(source.members, (node) => (node.r + 3) ** 2 / node.homes.length));
    for (const target of clusters.slice(0, position)) {
      const shared = source.members.filter((node) => node.homes.includes(target)).length;
      if (shared) overlaps.push({ source, target, share: shared / Math.min(source.members.length, target.members.length) });
    }
  }
  const pull = d3.forceLink(overlaps).distance((link) => link.source.r + link.target.r);
  d3.forceSimulation(clusters)
    .force("overlap", pull.strength((link) => (0.5 + 2 * link.share) / Math.sqrt(overlaps.length + 8)))
    .force("apart", d3.forceCollide((cluster) => cluster.r).iterations(3))
    .force("x", d3.forceX().strength(0.08 / aspect ** 1.5))
    .force("y", d3.forceY().strength(0.08 * aspect ** 1.5))
    .stop()
    .tick(300);
  const span = (axis) => d3.max(clusters, (one) => one[axis] + one.r) - d3.min(clusters, (one) => one[axis] - one.r);
  const stretch = Math.max(0.5, Math.min(2, (aspect * span("y")) / span("x")));
  clusters.forEach((cluster) => (stretch > 1 ? (cluster.x *= stretch) : (cluster.y /= stretch)));
  for (const [position, node] of nodes.entries()) {
    const homes = node.leads ? [node.leads] : node.homes;
    node.home = [d3.mean(homes, (home) => home.x), d3.mean(homes, (home) => home.y)];
    node.x = node.home[0] + 24 * Math.cos(position * 2.4);
    node.y = node.home[1] + 24 * Math.sin(position * 2.4);
    if (node.leads) [node.fx, node.fy] = node.home;
  }
  d3.forceSimulation(nodes)
    .force("x", d3.forceX((node) => node.home[0]).strength(0.06))
    .force("y", d3.forceY((node) => node.home[1]).strength(0.06))
    .force("apart", d3.forceCollide((node) => node.r + (node.leads ? 9 : 2.6)))
    .alphaDecay(0.04)
    .stop()
    .tick(110);
}

function outline(members) {
  const around = (node) =>
    d3.range(0, 6.28, 0.524).map((angle) => [node.x + (node.r + 7) * Math.cos(angle), node.y + (node.r + 7) * Math.sin(angle)]);
  return d3.line().curve(d3.curveBasisClosed)(d3.polygonHull(members.flatMap(around)));
}

// Each name goes under its own sites, or above them; it shrinks to its rank where neither place is free.
function placeNames(clusters, toScreen, width) {
  const taken = [];
  return clusters.map((cluster) => {
    const own = cluster.members.filter((node) => node === cluster.seed || node.homes.length === 1);
    const text = shorten(data.names[cluster.seed.site], width < 600 ? 16 : 24);
    const half = text.length * (width < 600 ? 2.9 : 3.5) + 2;
    const [middle, below] = toScreen.apply([cluster.seed.x, d3.max(own, (node) => node.y + node.r) + 7]);
    const above = toScreen.applyY(d3.min(own, (node) => node.y - node.r) - 7);
    const x = Math.max(half, Math.min(width - half, middle));
    const isFree = (y) => taken.every((box) => Math.abs(box.y - y) > 13 || Math.abs(box.x - x) > box.half + half);
    const y = [below + 12, above - 4].find(isFree);
    if (y !== undefined) taken.push({ x, y, half });
    return { cluster, text: y === undefined ? "" : text, x, y: y ?? 0 };
  });
}

function drawMap(view) {
  const holder = d3.select("#map");
  const communities = view.communities.slice(0, MAP_COMMUNITIES);
  d3.select("#map-card").attr("hidden", communities.length ? null : "");
  if (!communities.length) return;
  const tall = (width) => Math.min(width < 600 ? 620 : 560, 200 + 30 * communities.length);
  const { svg, width, height } = freshPicture(holder, tall, "Communities and the sites that they share");
  const { nodes, clusters } = mapNodes(communities);
  layOutMap(nodes, clusters, width / height);

  const [left, right] = d3.extent(nodes, (node) => node.x);
  const [top, bottom] = d3.extent(nodes, (node) => node.y);
  const scale = Math.min(1.6, (width - 20) / (right - left + 50), (height - 44) / (bottom - top + 36));
  const toScreen = d3.zoomIdentity
    .translate(width / 2, height / 2 - 6)
    .scale(scale)
    .translate(-(left + right) / 2, -(top + bottom) / 2);
  const zoomed = svg.append("g");
  const scene = zoomed.append("g").attr("transform", toScreen);

  const groups = scene.selectAll("g").data(clusters).join("g").attr("class", "cluster");
  groups.style("color", (cluster) => colourOf(cluster.seed.site)).on("click", (_, cluster) => showCommunity(cluster.seed.site));
  groups.append("path").attr("class", "hull").attr("d", (cluster) =>
    outline(cluster.members.filter((node) => node === cluster.seed || node.homes.length === 1)));
  const spokes = (cluster) => cluster.members.map((node) => `M${node.x},${node.y}L${cluster.seed.x},${cluster.seed.y}`);
  const crowding = d3.mean(nodes, (node) => node.homes.length);
  groups.append("path").attr("class", "spokes").attr("d", (cluster) => spokes(cluster).join("")).attr("opacity", 0.45 / Math.sqrt(crowding));
  withTooltip(groups, ({ community }) => [community.label, plural(community.size, "site")]);

  const dots = scene.append("g").selectAll("g").data(nodes).join("g").attr("class", "dot");
  dots.attr("transform", (node) => `translate(${node.x},${node.y})`);
  dots.on("click", (_, node) => (node.leads ? showCommunity(node.site) : showSite(node.site)));
  dots
    .append("circle")
    .attr("r", (node) => node.r)
    .classed("shared", (node) => !node.leads && node.homes.length > 1)
    .style("color", (node) => colourOf((node.leads ?? node.homes[0]).seed.site));
  dots.filter((node) => node.leads).append("text").attr("class", "rank").text((node) => node.leads.community.rank);
  withTooltip(dots, (node) => [
    data.names[node.site],
    plural(data.users[node.site], "user"),
    `in ${shorten(node.homes.map((home) => data.names[home.seed.site]).join(", "), 90)}`,
  ]);

  const names = zoomed.append("g").selectAll("text").data(placeNames(clusters, toScreen, width)).join("text");
  names.attr("class", "name").attr("x", (name) => name.x).attr("y", (name) => name.y).text((name) => name.text);
  names.on("click", (_, name) => showCommunity(name.cluster.seed.site));

  // The wheel alone, or one finger, must still scroll the page.
  const zoom = d3.zoom().scaleExtent([1, 8]).extent([[0, 0], [width, height]]).translateExtent([[0, 0], [width, height]]);
  zoom.filter((event) => (event.type === "wheel" ? event.ctrlKey : (event.touches?.length ?? 2) > 1));
  svg.call(zoom.on("zoom", (event) => zoomed.attr("transform", event.transform)));

  const isPart = nodes.length < view.covered;
  d3.select("#map-extent").text(isPart ? `Drawn: ${count(nodes.length)} of ${plural(view.covered, "site")}, the largest of each community.` : "");
}

function markOnMap(seed, site) {
  d3.selectAll("#map .cluster").classed("chosen", (cluster) => cluster.seed.site === seed);
  d3.selectAll("#map .dot").classed("found", (node) => node.site === site);
}
