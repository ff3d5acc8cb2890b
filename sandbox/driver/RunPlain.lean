import Driver.Plain

unsafe def main : IO Unit := Driver.plainMain
