import { drawLandscape } from "./landscape.js";
import autoContrast from "./shaders/auto_contrast.js";
import blurAcross from "./shaders/blur_across.js";
import blurDown from "./shaders/blur_down.js";
import outline from "./shaders/outline.js";
import { Runtime } from "./shaders/runtime.js";

const LONGEST_SIDE = 1280;

const { picture, sigma, amount, strength } = document.getElementById("controls").elements;
const original = document.getElementById("original").getContext("2d", { willReadFrequently: true });
const filtered = document.getElementById("filtered").getContext("2d");
const status = document.getElementById("status");

let runtime, source;
let isBusy = false;
let isStale = false;

function report(message) {
  status.textContent = message;
  status.classList.toggle("failed", message instanceof Error);
}

/** The values stay on the GPU from one filter to the next. */
async function filter() {
  const [height, width] = source.shape;
  const stages = [
    [blurDown, { sigma: sigma.valueAsNumber }],
    [blurAcross, { sigma: sigma.valueAsNumber }],
    [autoContrast, { amount: amount.valueAsNumber }],
    [outline, { strength: strength.valueAsNumber }],
  ];
  let image = source;
  for (const [bundle, uniforms] of stages) {
    const result = runtime.run(bundle, { image, ...uniforms });
    if (image !== source) image.dispose();
    image = result;
  }
  const values = image.read();
  image.dispose();
  return new ImageData(new Uint8ClampedArray(await values), width, height);
}

/** A slider can move faster than the GPU draws, so only its latest place is drawn next. */
async function redraw() {
  isStale = true;
  if (isBusy) return;
  isBusy = true;
  try {
    while (isStale) {
      isStale = false;
      status.ariaBusy = true;
      const pixels = await filter();
      Object.assign(filtered.canvas, { width: pixels.width, height: pixels.height });
      filtered.putImageData(pixels, 0, 0);
      report(`${pixels.width} × ${pixels.height} pixels`);
    }
  } finally {
    isBusy = status.ariaBusy = false;
  }
}

function useOriginal() {
  const { width, height } = original.canvas;
  const { data } = original.getImageData(0, 0, width, height);
  source?.dispose();
  source = runtime.upload(new Float32Array(data), [height, width, 4]);
  return redraw();
}

async function usePicked() {
  if (!picture.files.length) return;
  const bitmap = await createImageBitmap(picture.files[0]);
  const scale = Math.min(1, LONGEST_SIDE / Math.max(bitmap.width, bitmap.height));
  const [width, height] = [bitmap.width, bitmap.height].map((side) => Math.ceil(side * scale));
  Object.assign(original.canvas, { width, height });
  original.fillStyle = "white";
  original.fillRect(0, 0, width, height);
  original.drawImage(bitmap, 0, 0, width, height);
  await useOriginal();
}

async function start() {
  drawLandscape(original);
  runtime = new Runtime();
  await runtime.compile(blurDown, blurAcross, autoContrast, outline);
  picture.addEventListener("change", () => usePicked().catch(report));
  for (const slider of [sigma, amount, strength]) {
    slider.addEventListener("input", () => redraw().catch(report));
  }
  await useOriginal();
}

start().catch(report);
