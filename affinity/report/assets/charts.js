// How tau was chosen: the fit (the paper's Fig. 5), the edges that each tau leaves, and the in-degrees.

const MARGIN = { top: 22, right: 16, bottom: 38, left: 46 };

function frame(id, x, y, xTitle, description) {
  const { svg, width, height } = freshPicture(d3.select(id), () => 230, description);
  x.range([MARGIN.left, width - MARGIN.right]);
  y.range([height - MARGIN.bottom, MARGIN.top]);
  const ticks = (axis, scale) => {
    if (!scale.base) return axis.ticks(5);
    const powers = d3.range(0, Math.log10(scale.domain()[1]) + 1e-9).map((n) => 10 ** n);
    return axis.tickValues(powers).tickFormat(d3.format("~s"));
  };
  const grid = d3.axisLeft(y).tickSize(MARGIN.left + MARGIN.right - width).tickPadding(8);
  svg.append("g").attr("class", "axis").attr("transform", `translate(${MARGIN.left})`).call(ticks(grid, y));
  svg.append("g").attr("class", "axis").attr("transform", `translate(0,${y.range()[0]})`).call(ticks(d3.axisBottom(x), x));
  svg.append("text").attr("class", "caption").attr("x", d3.mean(x.range())).attr("y", height - 4).text(xTitle);
  return svg;
}

const logScale = (values) => d3.scaleLog().domain([1, Math.max(10, d3.max(values) ?? 1)]).nice();

function drawSweep(id, method, view, values, y, description) {
  const chosen = method.views[method.chosen].tau;
  const x = d3.scaleLinear().domain(d3.extent([...method.taus, ...method.views.map((stop) => stop.tau)]));
  const svg = frame(id, x, y, "tau", description);
  const points = d3.zip(method.taus, values);
  const isDrawn = ([, value]) => value !== null && value >= y.domain()[0];
  const curve = d3.line(([tau]) => x(tau), ([, value]) => y(value)).defined(isDrawn);
  svg.append("path").attr("class", "curve").attr("d", curve(points));
  const rule = (tau, kind) => svg.append("path").attr("class", kind).attr("d", `M${x(tau)},${y.range()[0]}V${MARGIN.top - 4}`);
  if (view.tau !== chosen) rule(view.tau, "rule shown");
  rule(chosen, "rule");
  const middle = Math.min(x(chosen), x.range()[1] - 24);
  svg.append("text").attr("class", "caption chosen").attr("x", middle).attr("y", 12).text(`chosen ${tauText(chosen)}`);
  const targets = svg.append("g").selectAll("circle").data(points.filter(isDrawn)).join("circle").attr("class", "target");
  targets.attr("r", 5).attr("cx", ([tau]) => x(tau)).attr("cy", ([, value]) => y(value));
  withTooltip(targets, ([tau, value]) => [`tau ${tauText(tau)}`, `${description}: ${d3.format(",.3~f")(value)}`]);
  return { svg, x };
}

function drawCharts(method, view) {
  const fit = d3.scaleLinear().domain([0, 1]);
  const { svg, x } = drawSweep("#fit", method, view, method.fit, fit, "Fit");
  svg.append("path").attr("class", "rule shown").attr("d", `M${MARGIN.left},${fit(data.good_fit)}H${x.range()[1]}`);
  drawSweep("#edges", method, view, method.edges, logScale(method.edges), "Edges");

  const across = logScale(view.degrees.map(([degree]) => degree));
  const up = logScale(view.degrees.map(([, sites]) => sites));
  const points = frame("#degrees", across, up, "in-degree", "In-degrees").append("g").selectAll("circle").data(view.degrees);
  const dots = points.join("circle").attr("class", "point").attr("r", 3);
  dots.attr("cx", ([degree]) => across(degree)).attr("cy", ([, sites]) => up(sites));
  withTooltip(dots, ([degree, sites]) => [plural(sites, "site"), `with ${plural(degree, "in-edge")}`]);
  d3.select("#degrees-tau").text(tauText(view.tau));
  d3.select("#reason").text(method.reason);
}
