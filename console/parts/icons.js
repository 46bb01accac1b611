// Outlines on a grid of 24.

const NAMESPACE = "http://www.w3.org/2000/svg";
const RING = "M3 12a9 9 0 1 0 18 0a9 9 0 1 0-18 0";
const SHIELD = "M12 3l7.5 3v5.5c0 4.5-3 8-7.5 9.5c-4.5-1.5-7.5-5-7.5-9.5V6z";
const PATHS = {
  activity: "M3 12h4l3-7l4 14l3-7h4",
  add: "M12 5v14M5 12h14",
  again: "M20 12a8 8 0 1 1-2.6-5.9L20 8.5M20 4v4.5h-4.5",
  analyse: "M4 4v16h16M9 16v-4M13.5 16V7M18 16v-6",
  approvals: `${SHIELD}M9 12l2.2 2.2L15.2 10`,
  auto: "M3 5h18v11H3zM12 16v4M8 20h8",
  check: "M5 12.5l4.5 4.5L19 7.5",
  clip: "M19 11.5l-7 7a4.5 4.5 0 0 1-6.4-6.4l7.5-7.5a3 3 0 0 1 4.3 4.3l-7.5 7.4a1.5 1.5 0 0 1-2.1-2.1l6.5-6.5",
  clock: `${RING}M12 7.5V12l3 2`,
  close: "M6 6l12 12M18 6L6 18",
  copy: "M9 9h11v11H9zM5 15H4V4h11v1",
  dark: "M20 14.5A8.5 8.5 0 0 1 9.5 4A8.5 8.5 0 1 0 20 14.5z",
  download: "M12 4v11M7.5 10.5L12 15l4.5-4.5M5 20h14",
  edit: "M4 20l1-4.5L16 4.5l3.5 3.5L8.5 19zM13.5 7l3.5 3.5",
  error: `${RING}M12 7.5v5.5M12 16.4v.1`,
  eye: "M2.5 12c2.5-4.3 5.7-6.5 9.5-6.5s7 2.2 9.5 6.5c-2.5 4.3-5.7 6.5-9.5 6.5s-7-2.2-9.5-6.5zM9.5 12a2.5 2.5 0 1 0 5 0a2.5 2.5 0 1 0-5 0",
  file: "M6 3h8l4 4v14H6zM14 3v4h4",
  info: `${RING}M12 11v5.5M12 7.6v.1`,
  language: `${RING}M3 12h18M12 3c-4.5 5-4.5 13 0 18c4.5-5 4.5-13 0-18`,
  leave: "M10 4H5v16h5M10 12h10M16 8l4 4l-4 4",
  light:
    "M8 12a4 4 0 1 0 8 0a4 4 0 1 0-8 0M12 2.5v2M12 19.5v2M2.5 12h2M19.5 12h2M5.3 5.3l1.4 1.4M17.3 17.3l1.4 1.4M5.3 18.7l1.4-1.4M17.3 6.7l1.4-1.4",
  lock: "M5.5 11h13v9h-13zM8.5 11V7.5a3.5 3.5 0 0 1 7 0V11",
  play: "M7.5 5v14l11.5-7z",
  playground: "M8 7l-5 5l5 5M16 7l5 5l-5 5M13.5 5l-3 14",
  policy: "M6 3h12v18H6zM9.5 8h5M9.5 12h5M9.5 16h3",
  search: "M4 10.5a6.5 6.5 0 1 0 13 0a6.5 6.5 0 1 0-13 0M15.5 15.5L20 20",
  send: "M12 19V5M6 11l6-6l6 6",
  stop: "M7 7h10v10H7z",
  table: "M4 5h16v14H4zM4 10h16M4 14.5h16M10 5v14",
  trash: "M4.5 7h15M9.5 7V4h5v3M6.5 7l1 13h9l1-13",
  upload: "M12 15V4M7.5 8.5L12 4l4.5 4.5M4 15v5h16v-5",
  warning: "M12 4l9.5 16h-19zM12 10v4.5M12 17.2v.1",
};

/** @typedef {keyof typeof PATHS} Icon */

/** @param {Icon} name */
export function icon(name) {
  const picture = document.createElementNS(NAMESPACE, "svg");
  picture.setAttribute("viewBox", "0 0 24 24");
  picture.setAttribute("class", "icon");
  picture.setAttribute("aria-hidden", "true");
  picture.appendChild(document.createElementNS(NAMESPACE, "path")).setAttribute("d", PATHS[name]);
  return picture;
}
