/** That file and all that it imports, as the text of one script: see build.mjs. */
declare module '*?script' {
  const script: string;
  export default script;
}
