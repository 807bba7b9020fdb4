vars idle busy free
rules
  idle >= 1, free >= 1 -> idle' = idle - 1, free' = free - 1, busy' = busy + 1;
  true -> idle' = idle + busy, free' = free + busy, busy' = 0;     # a broadcast
init idle >= 1, busy = 0, free = 1
target busy >= 2
invariants busy = 1, free = 1
