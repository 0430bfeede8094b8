// In the single file, the library's encoder uses these two in place of its own of the same names.

const encoder = new TextEncoder();

/** How many bytes a text takes. */
export function utf8Count(text: string): number {
  return /[^ -~]/.test(text) ? encoder.encode(text).length : text.length;
}

export function utf8Encode(text: string, output: Uint8Array, offset: number): void {
  encoder.encodeInto(text, output.subarray(offset));
}
