/** Unique IDs that are safe to use as primary keys, from the local idlease agent. Start at {@link idlease.Sequence}. */
module idlease {
  exports idlease;
}
