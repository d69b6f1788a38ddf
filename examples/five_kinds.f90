! A small problem of each kind, from Fortran.
!
!   h5fc five_kinds.f90 -o five_kinds
!   ./five_kinds write problems.h5
!   quintet run problems.h5 -o results.h5
!   ./five_kinds show results.h5
program five_kinds
  use, intrinsic :: iso_c_binding, only: c_loc, c_ptr
  use, intrinsic :: iso_fortran_env, only: int64, real64
  use hdf5
  use h5lt
  implicit none

  character(len=4096) :: action, path
  integer(hid_t) :: file
  integer :: error

  call get_command_argument(1, action)
  call get_command_argument(2, path)
  call h5open_f(error)
  if (action == "write") then
    call h5fcreate_f(trim(path), H5F_ACC_TRUNC_F, file, error)
    call write_problems()
  else if (action == "show") then
    call h5fopen_f(trim(path), H5F_ACC_RDONLY_F, file, error)
    call show_results()
  else
    error stop "usage: five_kinds write|show FILE"
  end if
  call h5fclose_f(file, error)
  call stop_on_error()

contains

  subroutine write_problems()
    real(real64) :: a(2, 2, 3)
    integer :: k

    call set_option("/", "order", "F") ! every job inherits it

    ! 2x + ky = 4, 4y = 8, for k = 1 to 3. The batch is the last axis, and all share b.
    do k = 1, 3
      a(1, :, k) = [2, k]
      a(2, :, k) = [0, 4]
    end do
    call add_job("solve")
    call put_reals("solve/a", shape(a), a)
    call put_reals("solve/b", [2], [4.0_real64, 8.0_real64])

    ! The rows (1 2 3) and (4 5 6), modulo 3 and modulo 7.
    call add_job("rref")
    call put_integers("rref/a", [2, 3], [integer(int64) :: 1, 4, 2, 5, 3, 6])
    call put_integers("rref/modulus", [2], [integer(int64) :: 3, 7])

    ! Running sums along the same rows. Axes count from 0.
    call add_job("scan")
    call put_integers("scan/x", [2, 3], [integer(int64) :: 1, 4, 2, 5, 3, 6])
    call h5ltset_attribute_int_f(file, "scan", "axis", [1], 1_size_t, error)
    call stop_on_error()

    ! (1 + 2x + 3x^2)(4 + 5x + 6x^2) modulo 7 and x^3 - 1.
    call add_job("polymul")
    call put_integers("polymul/a", [3], [integer(int64) :: 1, 2, 3])
    call put_integers("polymul/b", [3], [integer(int64) :: 4, 5, 6])
    call put_integers("polymul/modulus", [1], [7_int64])
    call set_option("polymul", "wrap", "cyclic")

    ! Four items, at three capacities.
    call add_job("knapsack")
    call put_integers("knapsack/weights", [4], [integer(int64) :: 5, 4, 6, 3])
    call put_integers("knapsack/values", [4], [integer(int64) :: 10, 40, 30, 50])
    call put_integers("knapsack/capacity", [3], [integer(int64) :: 5, 7, 10])
  end subroutine

  subroutine show_results()
    real(real64) :: x(2, 3)
    integer(int64) :: statuses(3), ranks(2), reduced(2, 3, 2), y(2, 3), c(3), optima(3), taken(4, 3)

    call h5ltread_dataset_double_f(file, "solve/x", x, shape(x, hsize_t), error)
    call stop_on_error()
    call get_integers("solve/status", statuses)
    call get_integers("rref/rank", ranks)
    call get_integers("rref/rref", reduced)
    call get_integers("scan/y", y)
    call get_integers("polymul/c", c)
    call get_integers("knapsack/value", optima)
    call get_integers("knapsack/taken", taken)

    print "(a, *(1x, f4.1))", "x for k = 3:", x(:, 3)
    print "(a, *(1x, i0))", "statuses:", statuses
    print "(a, *(1x, i0))", "ranks:", ranks
    print "(a, *(1x, i0))", "first row modulo 7:", reduced(1, :, 2)
    print "(a, *(1x, i0))", "sums of the second row:", y(2, :)
    print "(a, *(1x, i0))", "product:", c
    print "(a, *(1x, i0))", "optima:", optima
    print "(a, *(1x, i0))", "taken at capacity 7:", taken(:, 2)
  end subroutine

  subroutine stop_on_error()
    if (error < 0) error stop "an HDF5 call failed"
  end subroutine

  ! Here each job is named after its kind. Any name will do.
  subroutine add_job(name)
    character(*), intent(in) :: name
    integer(hid_t) :: group

    call h5gcreate_f(file, name, group, error)
    call h5gclose_f(group, error)
    call set_option(name, "kind", name)
  end subroutine

  subroutine set_option(group, name, text)
    character(*), intent(in) :: group, name, text

    call h5ltset_attribute_string_f(file, group, name, text, error)
    call stop_on_error()
  end subroutine

  subroutine put_reals(name, sizes, values)
    character(*), intent(in) :: name
    integer, intent(in) :: sizes(:)
    real(real64), intent(in), target :: values(*)

    call h5ltmake_dataset_f(file, name, size(sizes), int(sizes, hsize_t), &
                            h5kind_to_type(real64, H5_REAL_KIND), c_loc(values), error)
    call stop_on_error()
  end subroutine

  subroutine put_integers(name, sizes, values)
    character(*), intent(in) :: name
    integer, intent(in) :: sizes(:)
    integer(int64), intent(in), target :: values(*)

    call h5ltmake_dataset_f(file, name, size(sizes), int(sizes, hsize_t), &
                            h5kind_to_type(int64, H5_INTEGER_KIND), c_loc(values), error)
    call stop_on_error()
  end subroutine

  subroutine get_integers(name, values)
    character(*), intent(in) :: name
    integer(int64), intent(inout), target :: values(*)
    type(c_ptr) :: place

    place = c_loc(values)
    call h5ltread_dataset_f(file, name, h5kind_to_type(int64, H5_INTEGER_KIND), place, error)
    call stop_on_error()
  end subroutine
end program
