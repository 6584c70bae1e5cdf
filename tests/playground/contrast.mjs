// Computes WCAG 2 contrast ratios from the styles that the browser has resolved.

/** Runs in the page. Gives each text with less than 4.5 to 1, but for that of disabled controls. */
export function findFaintText() {
  const { document, getComputedStyle } = globalThis;
  const canvas = document.createElement('canvas').getContext('2d', { willReadFrequently: true });
  const parentOf = (node) => node.parentElement ?? node.getRootNode().host;
  const lineage = (node) => (node ? [...lineage(parentOf(node)), node] : []);
  const descendants = (root) =>
    [...root.querySelectorAll('*')].flatMap((node) => [
      node,
      ...(node.shadowRoot ? descendants(node.shadowRoot) : []),
    ]);

  /** Paints the colour over the last one, and gives the luminance of the result. */
  function paint(colour, opacity = 1) {
    Object.assign(canvas, { fillStyle: colour, globalAlpha: opacity }).fillRect(0, 0, 1, 1);
    const [red, green, blue] = Array.from(canvas.getImageData(0, 0, 1, 1).data, (byte) =>
      byte <= 10 ? byte / 255 / 12.92 : ((byte / 255 + 0.055) / 1.055) ** 2.4,
    );
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
  }

  function contrastOf(node) {
    const styles = lineage(node).map((each) => getComputedStyle(each));
    const behind = styles.map((style) => paint(style.backgroundColor)).at(-1);
    const opacity = styles.reduce((product, style) => product * style.opacity, 1);
    const text = paint(getComputedStyle(node, node.placeholder && '::placeholder').color, opacity);
    return (Math.max(text, behind) + 0.05) / (Math.min(text, behind) + 0.05);
  }

  const hasText = (node) =>
    node.placeholder || [...node.childNodes].some((child) => child.data?.trim());
  const texts = descendants(document.body).filter(
    (node) =>
      hasText(node) && node.checkVisibility() && !node.closest(':disabled, label:has(:disabled)'),
  );
  const { dataset } = document.documentElement;
  const chosen = dataset.theme;
  const faint = ['light', 'dark'].flatMap((theme) => {
    dataset.theme = theme;
    return texts
      .map((node) => ({ theme, text: node.textContent.slice(0, 40), ratio: contrastOf(node) }))
      .filter(({ ratio }) => ratio < 4.5);
  });
  if (chosen) dataset.theme = chosen;
  else delete dataset.theme;
  return faint;
}
