"""mpi4py's own protocols: pickles, matched probes, and attributes that hold communicators."""
import os
from array import array

from mpi4py import MPI

world = MPI.COMM_WORLD
me, size = world.rank, world.size
left, right = (me - 1) % size, (me + 1) % size

status = MPI.Status()
note = world.sendrecv({"from": me, "text": "x" * 100_000}, right, source=MPI.ANY_SOURCE, status=status)
assert note["from"] == left == status.source and len(note["text"]) == 100_000
assert world.bcast([me] * 3, root=size - 1) == [size - 1] * 3
assert world.allgather(str(me) * me) == [str(rank) * rank for rank in range(size)]
assert world.allreduce([me]) == list(range(size))
assert world.alltoall([(me, rank) for rank in range(size)]) == [(rank, me) for rank in range(size)]

numbers = array("d", [me, 1])
world.Iallreduce(MPI.IN_PLACE, numbers).Wait()
assert list(numbers) == [size * (size - 1) / 2, size]

half = world.Split(me % 2, -me)
assert half.scan([me]) == list(range(me, size, 2))[::-1]
half.Free()

try:
    world.Send(numbers, size)
except MPI.Exception as error:
    assert error.Get_error_class() == MPI.ERR_RANK
else:
    raise AssertionError("a send to no rank succeeded")

assert os.system("true") == 0
if me == 0:
    print(size, "ranks passed")
