! One program for the three Fortran bindings: define MPIF_H, USE_MPI or USE_MPI_F08.
! It must be the only program at each of two sites, with as many ranks at both.
#ifdef USE_MPI_F08
#define HANDLE(kind) type(kind)
#define STATUS type(MPI_Status) :: status
#define SOURCE status%MPI_SOURCE
#else
#define HANDLE(kind) integer
#define STATUS integer :: status(MPI_STATUS_SIZE)
#define SOURCE status(MPI_SOURCE)
#endif

program bindings
#if defined(USE_MPI_F08)
  use mpi_f08
#elif defined(USE_MPI)
  use mpi
#endif
  implicit none
#ifdef MPIF_H
  include 'mpif.h'
#endif
  HANDLE(MPI_Comm) :: reversed, grid
  HANDLE(MPI_Request) :: requests(2)
  HANDLE(MPI_Datatype) :: row
  HANDLE(MPI_Datatype), allocatable :: types(:)
  HANDLE(MPI_Op) :: keep_left
  STATUS
  integer :: me, ranks, left, right, other, which, i, err
  integer, allocatable :: ones(:), offsets(:), sent(:), got(:)
  integer(MPI_ADDRESS_KIND) :: attribute
  double precision, asynchronous :: matrix(3, 3), line(3)
  logical :: found, periodic(1)
  integer :: dims(1), coords(1)

  call MPI_Init(err)
  call MPI_Comm_rank(MPI_COMM_WORLD, me, err)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, err)
  left = modulo(me - 1, ranks)
  right = modulo(me + 1, ranks)

  call MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_APPNUM, attribute, found, err)
  call check(found .and. attribute == 2 * me / ranks, 'appnum')
  call MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, attribute, found, err)
  call MPI_Allreduce(int(attribute), other, 1, MPI_INTEGER, MPI_MIN, MPI_COMM_WORLD, err)
  call check(found .and. attribute == other, 'tag_ub')

  matrix = 0
  line = me
  call MPI_Type_vector(3, 1, 3, MPI_DOUBLE_PRECISION, row, err)
  call MPI_Type_commit(row, err)
  call MPI_Irecv(matrix, 1, row, left, 5, MPI_COMM_WORLD, requests(2), err)
  call MPI_Isend(line, 3, MPI_DOUBLE_PRECISION, right, 5, MPI_COMM_WORLD, requests(1), err)
  do i = 1, 2
    call MPI_Waitany(2, requests, which, status, err)
    if (which == 2) call check(SOURCE == left, 'source')
  end do
  call check(all(matrix(1, :) == left) .and. all(matrix(2:, :) == 0), 'row')

  other = me
  call MPI_Allreduce(MPI_IN_PLACE, other, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, err)
  call check(other == ranks * (ranks - 1) / 2, 'sum')

  call MPI_Comm_split(MPI_COMM_WORLD, 0, -me, reversed, err)
  call MPI_Op_create(first, .false., keep_left, err)
  call MPI_Allreduce(me, other, 1, MPI_INTEGER, keep_left, reversed, err)
  call check(other == ranks - 1, 'operation')
  call MPI_Comm_free(reversed, err)

  ones = [(1, i = 1, ranks)]
  offsets = [(4 * (i - 1), i = 1, ranks)]
  types = [(MPI_INTEGER, i = 1, ranks)]
  sent = [(100 * me + i, i = 1, ranks)]
  got = 0 * sent
  call MPI_Alltoallw(sent, ones, offsets, types, got, ones, offsets, types, MPI_COMM_WORLD, err)
  call check(all(got == [(100 * (i - 1) + me + 1, i = 1, ranks)]), 'alltoallw')
  got = 0
  call MPI_Gatherv(me, 1, MPI_INTEGER, got, ones, offsets / 4, MPI_INTEGER, ranks - 1, MPI_COMM_WORLD, err)
  call check(right > 0 .or. all(got == offsets / 4), 'gatherv')

  call MPI_Cart_create(MPI_COMM_WORLD, 1, [ranks], [.true.], .false., grid, err)
  call MPI_Cart_get(grid, 1, dims, periodic, coords, err)
  call MPI_Cart_shift(grid, 0, 1, which, other, err)
  call check(periodic(1) .and. coords(1) == me .and. which == left .and. other == right, 'grid')

  if (me == 0) print '(i0, " ranks passed")', ranks
  call MPI_Finalize(err)

contains

  subroutine check(condition, what)
    logical, intent(in) :: condition
    character(*), intent(in) :: what
    if (condition) return
    print *, 'wrong: ', what
    call MPI_Abort(MPI_COMM_WORLD, 2, err)
  end subroutine

#ifdef USE_MPI_F08
  subroutine first(a, b, count, datatype)
    use iso_c_binding, only: c_ptr, c_f_pointer
    type(c_ptr), value :: a, b
    integer :: count
    type(MPI_Datatype) :: datatype
    integer, pointer :: from(:), to(:)
    call c_f_pointer(a, from, [count])
    call c_f_pointer(b, to, [count])
    to = from
  end subroutine
#else
  subroutine first(a, b, count, datatype)
    integer :: count, datatype, a(count), b(count)
    b = a
  end subroutine
#endif
end program
