// Sets aside the macros of Windows, Xlib and Qt that are also names here or in Khronos's headers.
// Each public header starts with this, and ends with restore_macros.inl.
#pragma push_macro("min")
#undef min
#pragma push_macro("max")
#undef max
#pragma push_macro("slots")
#undef slots
#pragma push_macro("Complex")
#undef Complex
#pragma push_macro("TileShape")
#undef TileShape
#pragma push_macro("None")
#undef None
