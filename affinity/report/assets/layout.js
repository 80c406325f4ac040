// Where things go on the overview: first the communities, as discs; then the sites in and between them.

const ownSites = (cluster) => cluster.members.filter((node) => node === cluster.seed || node.homes.length === 1);
const apart = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);

function overlapsOf(clusters) {
  const pairs = clusters.flatMap((source, position) => clusters.slice(0, position).map((target) => ({ source, target })));
  for (const pair of pairs) {
    const shared = pair.source.members.filter((node) => node.homes.includes(pair.target)).length;
    pair.share = shared / Math.min(pair.source.members.length, pair.target.members.length);
  }
  return pairs.filter((pair) => pair.share);
}

// Discs cannot slide through each other, so forces alone leave neighbours far apart. Trading places mends that.
function untangle(clusters, overlaps) {
  const length = () => d3.sum(overlaps, (pair) => pair.share * apart(pair.source, pair.target) ** 2);
  const trade = (a, b) => ([a.x, a.y, b.x, b.y] = [b.x, b.y, a.x, a.y]);
  let shortest = length();
  for (const [a, b] of d3.cross(clusters, clusters)) {
    trade(a, b);
    const now = length();
    if (now < shortest) shortest = now;
    else trade(a, b);
  }
}

function placeClusters(clusters, aspect) {
  const packed = (nodes, area) => 1.15 * Math.sqrt(d3.sum(nodes, (node) => area(node) * (node.r + 3) ** 2));
  for (const cluster of clusters) {
    cluster.core = 8 + packed(ownSites(cluster), () => 1);
    cluster.r = 42 + packed(cluster.members, (node) => 1 / node.homes.length);
  }
  const overlaps = overlapsOf(clusters);
  const pull = d3.forceLink(overlaps).distance((pair) => pair.source.r + pair.target.r);
  const simulation = d3.forceSimulation(clusters)
    .force("overlap", pull.strength((pair) => (0.5 + 2 * pair.share) / Math.sqrt(overlaps.length + 8)))
    .force("apart", d3.forceCollide((cluster) => cluster.r).iterations(3))
    .force("x", d3.forceX().strength(0.08 / aspect ** 1.5))
    .force("y", d3.forceY().strength(0.08 * aspect ** 1.5))
    .stop();
  for (let round = 0; round < 4; round++) {
    simulation.tick(40);
    untangle(clusters, overlaps);
  }
  simulation.tick(140);
  const span = (axis) => d3.max(clusters, (one) => one[axis] + one.r) - d3.min(clusters, (one) => one[axis] - one.r);
  const stretch = Math.max(0.5, Math.min(2, (aspect * span("y")) / span("x")));
  clusters.forEach((cluster) => (stretch > 1 ? (cluster.x *= stretch) : (cluster.y /= stretch)));
}

// A shared site that lay inside a community's outline would seem to belong to that one alone.
function keepOutside(clusters, shared) {
  for (const cluster of clusters) {
    for (const node of shared) {
      const distance = apart(node, cluster) || 1;
      const push = (0.6 * Math.max(0, cluster.core + node.r + 4 - distance)) / distance;
      node.vx += (node.x - cluster.x) * push;
      node.vy += (node.y - cluster.y) * push;
    }
  }
}

function layOutMap(nodes, clusters, aspect) {
  placeClusters(clusters, aspect);
  for (const [position, node] of nodes.entries()) {
    const homes = node.leads ? [node.leads] : node.homes;
    node.home = [d3.mean(homes, (home) => home.x), d3.mean(homes, (home) => home.y)];
    node.x = node.home[0] + 24 * Math.cos(position * 2.4);
    node.y = node.home[1] + 24 * Math.sin(position * 2.4);
    if (node.leads) [node.fx, node.fy] = node.home;
  }
  const shared = nodes.filter((node) => !node.leads && node.homes.length > 1);
  d3.forceSimulation(nodes)
    .force("x", d3.forceX((node) => node.home[0]).strength(0.06))
    .force("y", d3.forceY((node) => node.home[1]).strength(0.06))
    .force("apart", d3.forceCollide((node) => node.r + (node.leads ? 9 : 2.6)))
    .force("outside", () => keepOutside(clusters, shared))
    .alphaDecay(0.04)
    .stop()
    .tick(110);
}
