// Finding a site by any part of its name, or by a host or URL, and the card that describes it.

const SUGGESTIONS = 8;

function matchingSites(text) {
  const typed = text.trim().toLowerCase();
  if (!typed) return [];
  data.lowered ??= data.names.map((name) => name.toLowerCase());
  const host = typed.replace(/^\w+:\/\//, "").split(/[/:?#]/)[0];
  const [exact, partial] = [[], []];
  data.lowered.forEach((name, site) => {
    if (name === typed || name === host) exact.unshift(site);
    else if (host.endsWith(`.${name}`)) exact.push(site);
    else if (name.includes(typed)) partial.push(site);
  });
  return [...exact, ...partial].slice(0, SUGGESTIONS);
}

function setUpSearch() {
  const input = d3.select("#search");
  const list = d3.select("#matches");
  let [matches, active] = [[], 0];
  const close = () => list.attr("hidden", "");
  const choose = (site) => {
    close();
    input.property("value", data.names[site]);
    showSite(site);
  };
  const draw = () => {
    list.attr("hidden", input.property("value").trim() ? null : "").html("");
    const options = list.selectAll("li").data(matches).join("li").attr("role", "option");
    options.attr("aria-selected", (_, n) => n === active).on("mousedown", (_, site) => choose(site));
    options.append("span").text((site) => data.names[site]);
    options.append("small").text((site) => plural(data.users[site], "user"));
    if (!matches.length) list.append("li").text("No analysed site matches");
  };
  input.on("blur", close).on("input", () => {
    [matches, active] = [matchingSites(input.property("value")), 0];
    draw();
  });
  input.on("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: matches.length - 1 }[event.key];
    if (event.key === "Escape") close();
    else if (event.key === "Enter" && matches.length) choose(matches[active]);
    else if (step && matches.length) {
      event.preventDefault();
      active = (active + step) % matches.length;
      draw();
    }
  });
  d3.select("#site-close").on("click", () => {
    input.property("value", "");
    showSite(null);
  });
}

function drawSite(site, view) {
  d3.select("#site").attr("hidden", site === null ? "" : null);
  if (site === null) return;
  d3.select("#site h3").text(data.names[site]);
  const amount = data.measure === "bytes" ? traffic(data.traffic[site]) : plural(data.traffic[site], "request");
  d3.select("#site-facts").text(
    `${plural(data.users[site], "user")}, ${percent(data.users[site] / data.total_users)} of all · ` +
      `number ${count(site + 1)} by audience · ${amount}`,
  );
  const homes = d3.select("#site-homes").html("");
  const found = view.homes.get(site) ?? [];
  const isPart = view.communities.some((community) => community.members.length < community.size);
  const none = isPart ? "Not among the members listed on this page" : "In no community at this tau";
  homes.append("span").text(found.length ? "Member of" : none);
  found.forEach((home) => addChip(homes, home.seed, `${home.rank}. ${data.names[home.seed]}`, () => showCommunity(home.seed)));

  const onward = d3.select("#site-links").html("");
  if (data.universal.includes(site)) onward.append("span").text("Visited by nearly everyone");
  if (data.onward[site]) onward.append("span").text("Its users also visit");
  for (const [other, affinity] of data.onward[site] ?? []) {
    onward.append("button").attr("class", "chip").text(`${data.names[other]} ${percent(affinity)}`).on("click", () => showSite(other));
  }
}
