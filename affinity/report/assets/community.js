// The list of communities, and one of them as a picture (the paper's Fig. 6) and a sortable table.

const NAMED_MEMBERS = 28;
const DOTTED_MEMBERS = 260;
const order = { key: "users", falling: true };

function drawList(view) {
  const most = d3.max(view.communities, (community) => community.traffic) || 1;
  const items = d3.select("#list").html("").selectAll("button").data(view.communities).join("button");
  items.style("--colour", (community) => colourOf(community.seed)).on("click", (_, community) => showCommunity(community.seed));
  items.append("span").attr("class", "badge").text((community) => community.rank);
  items.append("span").attr("class", "title").text((community) => community.label);
  items.append("span").attr("class", "facts").text((community) =>
    `${plural(community.size, "site")} · ${percent(community.traffic / data.total_traffic)} of ${data.measure}`);
  items.append("span").attr("class", "bar").append("i").style("width", (community) => `${(100 * community.traffic) / most}%`);
}

function memberRows(community, view) {
  const links = currentMethod().links[community.seed];
  const position = new Map(links.sites.map((site, n) => [site, n]));
  return community.members.map((site) => ({
    site,
    name: data.names[site],
    users: data.users[site],
    traffic: data.traffic[site],
    affinity: links.affinity[position.get(site)] ?? null,
    lift: links.lift[position.get(site)] ?? null,
    elsewhere: (view.homes.get(site) ?? []).filter((home) => home !== (community.parent ?? community)),
  }));
}

function drawCommunity(community, view) {
  const top = community?.parent ?? community;
  d3.selectAll("#list button").attr("aria-pressed", (listed) => listed === top);
  d3.select("#browser").attr("hidden", community ? null : "");
  d3.select("#nothing").attr("hidden", community ? "" : null);
  if (!community) return;
  d3.select("#community").style("--colour", colourOf(top.seed));
  d3.select("#community .badge").text(top.rank);
  d3.select("#community h3").text(community.label);
  const amount = data.measure === "bytes" ? traffic(community.traffic) : plural(community.traffic, "request");
  d3.select("#community-facts").text(
    `${plural(community.size, "site")} around ${data.names[community.seed]} · ${amount} · influence ${count(community.influence)}`,
  );

  const parts = d3.select("#parts").html("");
  if (top.nested.length) parts.append("span").text("Inside it");
  for (const part of top.nested.length ? [top, ...top.nested] : []) {
    const text = `${part === top ? "All" : data.names[part.seed]} (${count(part.size)})`;
    parts.append("button").attr("class", "chip").attr("aria-pressed", part === community).text(text)
      .on("click", () => drawCommunity(part, view));
  }
  const rows = memberRows(community, view);
  drawStar(rows, community.size);
  drawMembers(rows);
  d3.select("#members").property("scrollTop", 0);
  const isPart = rows.length < community.size;
  d3.select("#members-extent").text(isPart ? `The ${count(rows.length)} largest of ${count(community.size)} sites are listed.` : "");
}

// The largest members stand in two arcs, a line of text apart. The others are dots around the seed.
function drawStar([seed, ...members], size) {
  const named = members.slice(0, NAMED_MEMBERS);
  const dotted = members.slice(NAMED_MEMBERS, NAMED_MEMBERS + DOTTED_MEMBERS);
  const perSide = Math.ceil(named.length / 2);
  const { svg, width, height } = freshPicture(d3.select("#star"), () => Math.max(170, 24 * perSide + 50), "The seed and its members");
  const room = Math.min(190, width * 0.29);
  const reach = Math.min(width / 2 - room, 210);
  const radius = d3.scaleSqrt([0, d3.max(members, (member) => member.users)], [2.5, 9]);
  named.forEach((member, n) => {
    const side = n % 2 ? -1 : 1;
    const peers = side > 0 ? perSide : named.length - perSide;
    const slope = (2 * Math.floor(n / 2) + 1) / peers - 1;
    Object.assign(member, { side, r: radius(member.users), x: side * reach * Math.sqrt(1 - 0.8 * slope ** 2), y: slope * (height / 2 - 18) });
  });
  dotted.forEach((member, n) => {
    const distance = Math.sqrt(0.1 + (0.52 * n) / Math.max(dotted.length, 60));
    Object.assign(member, { r: Math.min(3, reach / 40), x: distance * reach * Math.cos(n * 2.4), y: distance * (height / 2) * Math.sin(n * 2.4) });
  });

  const scene = svg.append("g").attr("transform", `translate(${width / 2},${height / 2})`);
  scene.selectAll("line").data(named).join("line").attr("x2", (member) => member.x).attr("y2", (member) => member.y)
    .attr("stroke-width", (member) => 0.4 + 2.4 * member.affinity ** 2);
  const dots = scene.selectAll("g").data([...dotted, ...named]).join("g").attr("class", "dot");
  dots.attr("transform", (member) => `translate(${member.x},${member.y})`).on("click", (_, member) => showSite(member.site));
  dots.append("circle").attr("r", (member) => member.r).classed("shared", (member) => member.elsewhere.length);
  dots.filter((member) => member.side).append("text")
    .attr("x", (member) => member.side * (member.r + 5))
    .attr("text-anchor", (member) => (member.side > 0 ? "start" : "end"))
    .text((member) => shorten(member.name, Math.floor((width / 2 - Math.abs(member.x) - 14) / (width < 600 ? 6 : 6.8))));
  withTooltip(dots, (member) => [member.name, `${percent(member.affinity)} of its ${plural(member.users, "user")} visit ${seed.name}`]);
  scene.append("circle").attr("class", "seed").attr("r", 15);
  scene.append("text").attr("class", "name").attr("y", 32).text(shorten(seed.name, Math.floor(reach / 3.6)));
  d3.select("#star-extent").text(named.length < size - 1 ? `The ${named.length} largest members are named. Thicker lines are higher affinities.` : "");
}

function drawMembers(rows) {
  d3.selectAll("#members th").each(function () {
    const key = this.dataset.key;
    d3.select(this).attr("aria-sort", key !== order.key ? null : order.falling ? "descending" : "ascending");
    d3.select(this).on("click", () => {
      Object.assign(order, { key, falling: key === order.key ? !order.falling : key !== "name" });
      drawMembers(rows);
    });
  });
  const compare = order.falling ? d3.descending : d3.ascending;
  const sorted = d3.sort(rows, (a, b) => compare(a[order.key] ?? Infinity, b[order.key] ?? Infinity));
  const lines = d3.select("#members tbody").html("").selectAll("tr").data(sorted).join("tr");
  lines.classed("found", (row) => row.site === state.site);
  const names = lines.append("td");
  names.append("button").attr("class", "site").text((row) => row.name).on("click", (_, row) => showSite(row.site));
  names.filter((row) => row === rows[0]).append("span").attr("class", "tag").text("seed");
  names.filter((row) => row.elsewhere.length).append("span").attr("class", "also")
    .text((row) => `also in ${shorten(row.elsewhere.map((home) => home.rank).join(", "), 14)}`);
  lines.append("td").text((row) => count(row.users));
  const affinities = lines.append("td").filter((row) => row.affinity !== null);
  affinities.append("span").attr("class", "bar").append("i").style("width", (row) => `${100 * row.affinity}%`);
  affinities.append("span").text((row) => decimal(row.affinity));
  lines.append("td").text((row) => (row.lift === null ? "" : `${decimal(row.lift)}×`));
  lines.append("td").text((row) => traffic(row.traffic));
}
