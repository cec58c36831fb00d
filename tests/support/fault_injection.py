"""Runs a function in a forked process, and kills it or fills its disk at a chosen file operation.

Operations are observed through the interpreter's audit events, so the product needs no test hook.
"""

import errno
import os
import signal
import stat
import sys
import traceback

from claude_memory.core.errors import ClaudeMemoryError

KILLED, FINISHED, FAILED, CRASHED, FAULT_NOT_REACHED = -signal.SIGKILL, 0, 1, 3, 9
_ALLOCATING_OPERATIONS = {"open", "os.mkdir", "os.rename", "fsync"}
_ALL_OPERATIONS = _ALLOCATING_OPERATIONS | {"os.remove", "os.rmdir", "os.chmod", "os.chown"}


def kill_at(step, action):
    def inject_fault(operation_count):
        if operation_count == step:
            os.kill(os.getpid(), signal.SIGKILL)

    return _run_in_child(action, step, inject_fault, _ALL_OPERATIONS)


def interrupt_at(step, action):
    def inject_fault(operation_count):
        if operation_count == step:
            raise KeyboardInterrupt

    return _run_in_child(action, step, inject_fault, _ALL_OPERATIONS)


def fill_disk_at(step, action, *, is_permanent=False):
    def inject_fault(operation_count):
        if operation_count == step or (is_permanent and operation_count > step):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    return _run_in_child(action, step, inject_fault, _ALLOCATING_OPERATIONS)


def _run_in_child(action, step, inject_fault, events):
    if child_pid := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child_pid, 0)[1])
    exit_code, operation_count, fsync = CRASHED, 0, os.fsync

    def handle_audit_event(event, args):
        nonlocal operation_count
        is_read = event == "open" and not args[2] & (os.O_WRONLY | os.O_RDWR)
        # `subprocess` opens the descriptor of a pipe, which is not a file operation.
        is_descriptor = event == "open" and isinstance(args[0], int)
        if event in events and not is_read and not is_descriptor:
            operation_count += 1
            is_file_sync = event == "fsync" and stat.S_ISREG(os.fstat(args[0]).st_mode)
            if is_file_sync and operation_count == step:
                os.ftruncate(args[0], os.fstat(args[0]).st_size // 2)  # A partial write.
            inject_fault(operation_count)

    try:
        os.fsync = lambda descriptor: (sys.audit("fsync", descriptor), fsync(descriptor))
        sys.dont_write_bytecode = True
        sys.addaudithook(handle_audit_event)
        action()
        exit_code = FINISHED if operation_count >= step else FAULT_NOT_REACHED
    except ClaudeMemoryError, OSError, KeyboardInterrupt:
        exit_code = FAILED if operation_count >= step else FAULT_NOT_REACHED
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(exit_code)
