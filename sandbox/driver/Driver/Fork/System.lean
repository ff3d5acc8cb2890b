import Lean
import Driver.Requests
/-! The functions in `c/fork/`, and JSON in frames. -/
open Lean
namespace Driver

@[extern "leanref_receive"] opaque receive : BaseIO ByteArray
@[extern "leanref_receive_file"] opaque receiveFile : BaseIO UInt32
@[extern "leanref_close"] opaque close (fd : UInt32) : BaseIO Unit
@[extern "leanref_send"] opaque send (frame : @& ByteArray) : BaseIO Unit
@[extern "leanref_reply"] opaque reply (frames : @& Array ByteArray) (stay : Bool) : BaseIO Unit
@[extern "leanref_can_confine"] opaque canConfine : BaseIO Bool
@[extern "leanref_confine"] opaque confine : BaseIO Unit
@[extern "leanref_start_threads"] opaque startThreads : BaseIO Unit
@[extern "leanref_stop_threads"] opaque stopThreads : BaseIO Unit
@[extern "leanref_park_imports"] opaque parkImports : BaseIO Unit
@[extern "leanref_own_memory_kb"] opaque ownMemoryKb : BaseIO UInt64
@[extern "leanref_tidy_heap"] opaque tidyHeap : BaseIO Unit
@[extern "leanref_fork_header"] opaque forkHeader : BaseIO Bool
@[extern "leanref_fork_item"] opaque forkItem (timeoutMs outputLimit : UInt64) (stay : Bool) : BaseIO Bool
@[extern "leanref_dismiss"] opaque dismiss : BaseIO Unit

def receiveJson : IO Json := do
  let some text := String.fromUTF8? (← receive) | throw (.userError "a frame is not UTF-8")
  IO.ofExcept (Json.parse text)

def sendJson (value : Json) : BaseIO Unit := send value.compress.toUTF8

end Driver
