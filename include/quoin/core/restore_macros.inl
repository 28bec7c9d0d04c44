// Undoes hide_macros.inl.
#pragma pop_macro("min")
#pragma pop_macro("max")
#pragma pop_macro("slots")
#pragma pop_macro("Complex")
#pragma pop_macro("TileShape")
#pragma pop_macro("None")
