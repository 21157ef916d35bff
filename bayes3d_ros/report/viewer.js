// Draws the mixture by orthographic projection, under which an ellipsoid's outline is exactly an ellipse.
"use strict";

const FLOATS_PER_COMPONENT = 18;
const SMALLEST_RADIUS = 1.3; // pixels, so that the sharpest components still show
const CAMERA_DISTANCE = 0.75; // diameters, for the furthest camera
const AXES = [[1, 0, 0], [0, 1, 0], [0, 0, 1]];

const scene = JSON.parse(document.getElementById("scene").textContent);
const canvas = document.getElementById("mixture");
const controls = document.getElementById("controls");
const context = canvas.getContext("2d");

const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
const along = (point, direction, length) => point.map((value, i) => value + length * direction[i]);
const centred = (point) => along(point, scene.centre, -1);
const column = (matrix, index) => matrix.map((row) => row[index]);

function unpack(text) {
  const floats = new Float32Array(Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0)).buffer);
  return Array.from({ length: floats.length / FLOATS_PER_COMPONENT }, (_, index) => {
    const triple = (n) => Array.from(floats.subarray(index * FLOATS_PER_COMPONENT + 3 * n).subarray(0, 3));
    return { mean: centred(triple(0)), covariance: [1, 2, 3].map(triple), axis: triple(4), colour: `rgb(${triple(5)})` };
  });
}

const kinds = Object.entries(scene.kinds).map(([name, text]) => {
  const checkbox = Object.assign(document.createElement("input"), { type: "checkbox", checked: true });
  document.getElementById("kinds").appendChild(document.createElement("label")).append(checkbox, ` ${name}s`);
  return { checkbox, components: unpack(text) };
});
const eyes = scene.cameras.map((pose) => centred(column(pose, 3)));
const eyeScale = (CAMERA_DISTANCE * scene.diameter) / Math.max(...eyes.map((eye) => Math.hypot(...eye)));

// The view turns about the axis that the scan treated as up: cameras stand above the object, and mostly upright.
const upness = AXES.map((_, i) => scene.cameras.reduce((sum, pose) => sum - pose[i][1] - pose[i][2], 0));
const upIndex = upness.reduce((best, value, i) => (Math.abs(value) > Math.abs(upness[best]) ? i : best), 2);
const signed = (axis) => axis.map((value) => (upness[upIndex] < 0 ? -value : value));
const level = [AXES[(upIndex + 1) % 3], signed(AXES[(upIndex + 2) % 3]), signed(AXES[upIndex])];
const inObjectFrame = (vector, scale) => AXES.map((_, i) => scale * dot(column(level, i), vector));
const view = { azimuth: -1, elevation: 0.5, zoom: 1 };

function screenAxes() {
  const [cosA, sinA, cosE, sinE] = [view.azimuth, view.elevation].flatMap((angle) => [Math.cos(angle), Math.sin(angle)]);
  const scale = (view.zoom * Math.min(canvas.clientWidth, canvas.clientHeight)) / (1.7 * scene.diameter);
  return {
    right: inObjectFrame([-sinA, cosA, 0], scale),
    down: inObjectFrame([sinE * cosA, sinE * sinA, -cosE], scale),
    towards: inObjectFrame([cosE * cosA, cosE * sinA, sinE], 1),
  };
}

function drawLine({ right, down }, points, colour, width = 1) {
  Object.assign(context, { strokeStyle: colour, lineWidth: width });
  context.beginPath();
  points.forEach((point) => context.lineTo(dot(right, point), dot(down, point)));
  context.stroke();
}

function drawEllipsoid({ right, down }, { mean, covariance, colour }, sigmas) {
  const spread = (a, b) => dot(a, covariance.map((row) => dot(row, b)));
  const [xx, xy, yy] = [spread(right, right), spread(right, down), spread(down, down)];
  const half = Math.hypot((xx - yy) / 2, xy);
  const radius = (variance) => Math.max(sigmas * Math.sqrt(Math.max(variance, 0)), SMALLEST_RADIUS);
  const [long, short] = [radius((xx + yy) / 2 + half), radius((xx + yy) / 2 - half)];
  context.fillStyle = colour;
  context.beginPath();
  context.ellipse(dot(right, mean), dot(down, mean), long, short, Math.atan2(2 * xy, xx - yy) / 2, 0, 2 * Math.PI);
  context.fill();
}

function drawCamera(axes, pose, eye) {
  const apex = eye.map((value) => eyeScale * value);
  const size = 0.02 * scene.diameter;
  const ahead = along(apex, column(pose, 2), 2 * size);
  const rim = [[1, 1], [1, -1], [-1, -1], [-1, 1]].map(([x, y]) =>
    along(along(ahead, column(pose, 0), x * size), column(pose, 1), 0.75 * y * size));
  rim.forEach((corner, i) => drawLine(axes, [apex, corner, rim[(i + 1) % 4]], "#ff9f1c90"));
}

function drawBoxAndFrame(axes) {
  const corners = scene.corners.map(centred);
  corners.forEach((corner, index) => {
    [1, 2, 4].filter((bit) => !(index & bit)).forEach((bit) => drawLine(axes, [corner, corners[index | bit]], "#8b95a5"));
  });
  const origin = centred([0, 0, 0]);
  ["#ff5252", "#4cd964", "#4d9fff"].forEach((colour, axis) => {
    drawLine(axes, [origin, along(origin, AXES[axis], 0.3 * scene.diameter)], colour, 2.5);
  });
}

function draw() {
  const { cameras, farSide, sigmas } = controls.elements;
  [canvas.width, canvas.height] = [canvas.clientWidth, canvas.clientHeight].map((side) => side * devicePixelRatio);
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, canvas.width / 2, canvas.height / 2);
  document.getElementById("sigma-count").value = sigmas.value;
  const axes = screenAxes();
  kinds
    .flatMap((kind) => (kind.checkbox.checked ? kind.components : []))
    .filter((component) => farSide.checked || dot(component.axis, axes.towards) >= 0)
    .sort((a, b) => dot(a.mean, axes.towards) - dot(b.mean, axes.towards))
    .forEach((component) => drawEllipsoid(axes, component, sigmas.valueAsNumber));
  drawBoxAndFrame(axes);
  if (cameras.checked) scene.cameras.forEach((pose, index) => drawCamera(axes, pose, eyes[index]));
}

function move(right, down, closer) {
  view.azimuth -= right;
  view.elevation = Math.max(-Math.PI / 2, Math.min(Math.PI / 2, view.elevation + down));
  view.zoom = Math.max(0.1, Math.min(50, view.zoom * Math.exp(closer)));
  draw();
}

const KEYS = {
  ArrowLeft: [-0.1, 0, 0], ArrowRight: [0.1, 0, 0], ArrowUp: [0, -0.1, 0], ArrowDown: [0, 0.1, 0],
  "+": [0, 0, 0.2], "=": [0, 0, 0.2], "-": [0, 0, -0.2],
};
canvas.addEventListener("keydown", (event) => {
  if (!KEYS[event.key] || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  move(...KEYS[event.key]);
});
canvas.addEventListener("pointerdown", (event) => canvas.setPointerCapture(event.pointerId));
canvas.addEventListener("pointermove", (event) => event.buttons && move(event.movementX / 150, event.movementY / 150, 0));
canvas.addEventListener("wheel", (event) => {
  event.preventDefault();
  move(0, 0, -event.deltaY / 600);
});
controls.addEventListener("input", draw);
addEventListener("resize", draw);
draw();
