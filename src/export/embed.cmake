# Writes OUTPUT, a list of {path in the project, text}, from PAIRS: path=file,path=file,...
string(REPLACE "," ";" pairs "${PAIRS}")
file(WRITE ${OUTPUT} "")
foreach(pair IN LISTS pairs)
  string(REGEX MATCH "^([^=]+)=(.+)$" matched "${pair}")
  file(READ ${CMAKE_MATCH_2} text)
  file(APPEND ${OUTPUT} "{\"${CMAKE_MATCH_1}\", R\"embedded(${text})embedded\"},\n")
endforeach()
