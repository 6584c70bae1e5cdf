// The numbers of src/wire/frame.h, which says what each frame holds.

export const enum FrameKind {
  Start = 2,
  Settle = 3,
  Tick = 5,
  List = 18,
  Call = 19,
  Log = 20,
  Done = 23,
  NeedsFlavor = 25,
}

export const enum FrameFlag {
  None = 0,
  Error = 1,
  Tagged = 2,
  Blocking = 4,
}
