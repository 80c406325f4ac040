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

function outline(members) {
  const around = (node) =>
    d3.range(0, 6.28, 0.524).map((angle) => [node.x + (node.r + 7) * Math.cos(angle), node.y + (node.r + 7) * Math.sin(angle)]);
  return d3.line().curve(d3.curveBasisClosed)(d3.polygonHull(members.flatMap(around)));
}

// Each name goes under its own sites or above them, where it hides least. If both are taken, the rank must do.
function placeNames(clusters, nodes, toScreen, width) {
  const dots = nodes.map((node) => toScreen.apply([node.x, node.y]));
  const taken = [];
  return clusters.map((cluster) => {
    const own = ownSites(cluster);
    const text = shorten(data.names[cluster.seed.site], width < 600 ? 22 : 28);
    const half = text.length * (width < 600 ? 3 : 3.5) + 2;
    const [middle, below] = toScreen.apply([cluster.seed.x, d3.max(own, (node) => node.y + node.r) + 7]);
    const above = toScreen.applyY(d3.min(own, (node) => node.y - node.r) - 7);
    const x = Math.max(half, Math.min(width - half, middle));
    const isFree = (y) => taken.every((box) => Math.abs(box.y - y) > 13 || Math.abs(box.x - x) > box.half + half);
    const hidden = (y) => dots.filter((dot) => Math.abs(dot[0] - x) < half + 4 && Math.abs(dot[1] - y + 4) < 11).length;
    const y = d3.least([below + 12, above - 4].filter(isFree), hidden);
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
  const scale = Math.min(1.6, (width - 20) / (right - left + 50), (height - 44) / (bottom - top + 40));
  const toScreen = d3.zoomIdentity
    .translate(width / 2, height / 2)
    .scale(scale)
    .translate(-(left + right) / 2, -(top + bottom) / 2);
  const zoomed = svg.append("g");
  const scene = zoomed.append("g").attr("transform", toScreen);

  const groups = scene.selectAll("g").data(clusters).join("g").attr("class", "cluster");
  groups.style("color", (cluster) => colourOf(cluster.seed.site)).on("click", (_, cluster) => showCommunity(cluster.seed.site));
  groups.append("path").attr("class", "hull").attr("d", (cluster) => outline(ownSites(cluster)));
  const spokes = (cluster) => cluster.members.map((node) => `M${node.x},${node.y}L${cluster.seed.x},${cluster.seed.y}`);
  const crowding = d3.mean(nodes, (node) => node.homes.length);
  groups.append("path").attr("class", "spokes").attr("d", (cluster) => spokes(cluster).join("")).attr("opacity", 0.45 / Math.sqrt(crowding));
  withTooltip(groups, ({ community }) => [community.label, plural(community.size, "site")]);

  const dots = scene.append("g").selectAll("g").data(nodes).join("g").attr("class", "dot");
  dots.attr("transform", (node) => `translate(${node.x},${node.y})`);
  dots.on("click", (_, node) => (node.leads ? showCommunity(node.site) : showSite(node.site)));
  dots
    .append("circle")
    .attr("r", (node) => (node.leads ? Math.max(node.r, 9 / scale) : node.r))
    .classed("shared", (node) => !node.leads && node.homes.length > 1)
    .style("color", (node) => colourOf((node.leads ?? node.homes[0]).seed.site));
  dots.filter((node) => node.leads).append("text").attr("class", "rank").attr("font-size", Math.max(11, 10 / scale))
    .text((node) => node.leads.community.rank);
  withTooltip(dots, (node) => [
    data.names[node.site],
    plural(data.users[node.site], "user"),
    `in ${shorten(node.homes.map((home) => data.names[home.seed.site]).join(", "), 90)}`,
  ]);

  const names = zoomed.append("g").selectAll("text").data(placeNames(clusters, nodes, toScreen, width)).join("text");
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
