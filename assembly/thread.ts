// Each thread has its own instance of this module, and so its own globals.
export let threadId: u32 = 0;
/** Where a routine leaves what it has to say beside its return value. */
export let resultAddress: usize = 0;

export function bindThread(id: u32, results: usize): void {
  threadId = id;
  resultAddress = results;
}
