// Encodes a recording's pictures as a video, in an empty page. The browser's own encoders compress the
// frames, and Mediabunny puts them in the file's format.

import {
  CanvasSource,
  Mp4OutputFormat,
  Output,
  Quality,
  StreamTarget,
  WebMOutputFormat,
  canEncodeVideo,
} from "mediabunny";

const POINTER_RADIUS = 8;
const BITS_A_SECOND_PER_PIXEL = 3;
const KEY_FRAME_SECONDS = 10;
// OpenH264 refuses a side that is shorter than this.
const MIN_SIDE = 16;

/** These are `Frame` and `Pointer` of broker/page/storage/video_encoding.py.
 * @typedef {{x: number, y: number, is_down: boolean}} Pointer
 * @typedef {{start_ms: number, end_ms: number, jpeg: string, css_width: number, pointer: Pointer | null}} Frame
 */

/** @param {string} jpeg in base64 */
const decode = (jpeg) =>
  createImageBitmap(new Blob([Uint8Array.from(atob(jpeg), (byte) => byte.charCodeAt(0))]));

/** @param {Uint8Array} bytes */
const toBase64 = (bytes) => btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));

/** Draws a picture as large as fits the canvas, and the pointer on it.
 * @param {OffscreenCanvas} canvas @param {ImageBitmap} picture @param {Frame} frame */
function draw(canvas, picture, { pointer, css_width }) {
  const pen = /** @type {OffscreenCanvasRenderingContext2D} */ (canvas.getContext("2d", { alpha: false }));
  // A picture that is only one pixel too large is cropped, since scaling would blur its text.
  const fit = Math.min((canvas.width + 1) / picture.width, (canvas.height + 1) / picture.height);
  const scale = fit >= 1 && fit < 1.01 ? 1 : fit;
  pen.clearRect(0, 0, canvas.width, canvas.height);
  pen.drawImage(picture, 0, 0, picture.width * scale, picture.height * scale);
  if (!pointer) return;
  const perCssPixel = (picture.width * scale) / css_width;
  pen.beginPath();
  pen.arc(pointer.x * perCssPixel, pointer.y * perCssPixel, POINTER_RADIUS, 0, 2 * Math.PI);
  pen.fillStyle = pointer.is_down ? "#e02020" : "#202020";
  pen.fill();
  pen.strokeStyle = "white";
  pen.lineWidth = 2;
  pen.stroke();
}

/** Begins a video that has the size of its first picture, or returns null if the browser has no encoder for
 * the format. The result's methods return the writes to the file so far, as positions and base64.
 * @param {"mp4" | "webm"} format @param {string} firstJpeg @param {number} frameCount */
export async function beginVideo(format, firstJpeg, frameCount) {
  let picture = await decode(firstJpeg);
  // H.264 needs sides of even length.
  const [width, height] = [picture.width, picture.height].map((side) => Math.max(MIN_SIDE, side & ~1));
  // Chromium encodes VP9 about three times as fast as VP8.
  const codec = format === "mp4" ? "avc" : "vp9";
  const quality = new Quality({ bitrate: Math.max(500_000, BITS_A_SECOND_PER_PIXEL * width * height) });
  if (!(await canEncodeVideo(codec, { width, height, quality }))) return null;

  /** @type {[number, string][]} */
  const writes = [];
  const file = new WritableStream({
    write: ({ position, data }) => void writes.push([position, toBase64(data)]),
  });
  const output = new Output({
    // With its index at the start, a video plays before all of it has been downloaded.
    format: format === "mp4" ? new Mp4OutputFormat({ fastStart: "reserve" }) : new WebMOutputFormat(),
    target: new StreamTarget(file),
  });
  const canvas = new OffscreenCanvas(width, height);
  const source = new CanvasSource(canvas, { codec, quality, keyFrameInterval: KEY_FRAME_SECONDS });
  output.addVideoTrack(source, { maximumPacketCount: frameCount });
  await output.start();

  return {
    /** @param {Frame[]} frames */
    async add(frames) {
      for (const frame of frames) {
        if (frame.jpeg) {
          picture.close();
          picture = await decode(frame.jpeg);
        }
        draw(canvas, picture, frame);
        await source.add(frame.start_ms / 1000, (frame.end_ms - frame.start_ms) / 1000);
      }
      return writes.splice(0);
    },
    async finish() {
      await output.finalize();
      return writes.splice(0);
    },
  };
}
