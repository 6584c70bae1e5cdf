// What every unit is given: see README.md.

/** The exports of `NAME.unit.ts`, which is evaluated the first time. */
declare function loadUnit<Exports>(name: string): Exports;

/** A new object with the functions of one group in src/worker/natives/. */
declare function loadNatives<Group>(name: string): Group;
