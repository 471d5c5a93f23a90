import { daemon, onDaemon } from "../daemon.js";
import { el, show } from "../dom.js";
import { duration } from "../format.js";
import { createCharts } from "./charts.js";
import { createRoots } from "./roots.js";
import { childrenTable, clientsTable, toolsTable } from "./tables.js";

/**
 * @param {string} title
 * @param {HTMLElement} body
 */
function card(title, body) {
  return el("section", { class: "card", "aria-label": title }, el("header", null, el("h2", null, title)), body);
}

/**
 * @param {HTMLElement} container
 * @returns {import("../types.js").View}
 */
export function mountDashboard(container) {
  const problems = el("ul", { class: "problems" });
  const charts = createCharts();
  const roots = createRoots();
  const children = el("div", { class: "table" });
  const clients = el("div", { class: "table" });
  const tools = el("div", { class: "table" });
  const about = el("footer", { class: "muted" });
  const pair = el("div", { class: "pair" }, card("Tools", tools), card("Clients", clients));
  container.append(el("div", { class: "dashboard" }, problems, charts.element, roots.element, card("Children", children), pair, about));

  function render() {
    const { status, repositories } = daemon;
    if (!status || container.hidden) return;
    const failed = status.checks.filter((check) => check.status !== "healthy");
    if (daemon.registryError) failed.push({ name: "registry", status: "degraded", message: daemon.registryError });
    show(problems, failed.map((check) => el("li", null, el("span", { class: "state", "data-state": check.status }, check.name), check.message)));
    charts.render();
    roots.render(repositories);
    show(children, childrenTable(repositories));
    show(clients, clientsTable(status.clients));
    show(tools, toolsTable(status.counters));
    show(about, status.daemon && `tgrepd ${status.daemon.version} · PID ${status.daemon.pid} · up ${duration(status.daemon.uptimeSeconds)}`);
  }

  onDaemon(() => {
    if (daemon.connection === "live" && daemon.status) charts.record(daemon.status);
    render();
  });
  return { update: render, hide() {} };
}
