func.func @fill(%keys: !tile.matrix<e4m3>, %values: !tile.matrix<e4m3>, %cache: !tile.cache<e4m3>,
                %offsets: !tile.matrix<u32>, %lengths: !tile.matrix<u32>, %segments: i64, %heads: i64, %end: i64) {
  %zero = arith.constant 0 : i64
  %k = arith.constant 64 : i64
  %tasks = tile.range %zero to %end
  %depth = tile.range %zero to %k
  tile.pack_segments %cache by %offsets, %lengths segments %segments heads %heads tasks %tasks
      : !tile.cache<e4m3>, !tile.matrix<u32>, !tile.matrix<u32> {
  ^bb0(%rows: !tile.range):
    %a = tile.load %keys[%rows, %depth] : !tile.matrix<e4m3> -> tensor<?x?x!tile.code<e4m3>>
    tile.store_cached keys %a, %cache[%rows, %depth] : tensor<?x?x!tile.code<e4m3>> -> !tile.cache<e4m3>
    %b = tile.load %values[%rows, %depth] : !tile.matrix<e4m3> -> tensor<?x?x!tile.code<e4m3>>
    tile.store_cached values %b, %cache[%rows, %depth] : tensor<?x?x!tile.code<e4m3>> -> !tile.cache<e4m3>
  }
  return
}
